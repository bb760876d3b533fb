"""From each data set's file, as published or as commonly copied, to its table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import quiet
from domcon_app.data.reading.coding import as_they_are
from domcon_app.data.reading.files import Files
from domcon_app.data.reading.part import Expected
from domcon_app.data.source import ReadOptions

KDD_COLUMNS = """duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent
hot num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations
num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count
serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate
srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate
dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate
dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate label difficulty"""
KDD_CLASSES = {
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm worm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": """ftp_write guess_passwd httptunnel imap multihop named phf sendmail snmpgetattack
        snmpguess spy warezclient warezmaster xlock xsnoop""",
    "u2r": "buffer_overflow loadmodule perl ps rootkit sqlattack xterm",
}
ADULT_COLUMNS = """age workclass fnlwgt education education-num marital-status occupation
relationship race sex capital-gain capital-loss hours-per-week native-country income"""
DIABETES_COLUMNS = """Pregnancies Glucose BloodPressure SkinThickness Insulin BMI
DiabetesPedigreeFunction Age Outcome"""
COMPAS_COLUMNS = """age age_cat sex race priors_count days_b_screening_arrest c_charge_degree
is_recid is_violent_recid two_year_recid c_jail_in c_jail_out decile_score"""
GERMAN_COLUMNS = """account_check_status duration_in_month credit_history purpose credit_amount
savings present_emp_since installment_as_income_perc personal_status_sex other_debtors
present_res_since property age other_installment_plans housing credits_this_bank job
people_under_maintenance telephone foreign_worker risk"""
GERMAN_CODEBOOK = {
    "A11": "< 0 DM",
    "A12": "0 to < 200 DM",
    "A13": ">= 200 DM or salary assignments for at least 1 year",
    "A14": "no checking account",
    "A30": "no credits taken or all paid back duly",
    "A31": "all credits at this bank paid back duly",
    "A32": "existing credits paid back duly till now",
    "A33": "delay in paying off in the past",
    "A34": "critical account or credits at other banks",
    "A40": "car (new)",
    "A41": "car (used)",
    "A42": "furniture/equipment",
    "A43": "radio/television",
    "A44": "domestic appliances",
    "A45": "repairs",
    "A46": "education",
    "A47": "vacation",
    "A48": "retraining",
    "A49": "business",
    "A410": "others",
    "A61": "< 100 DM",
    "A62": "100 to < 500 DM",
    "A63": "500 to < 1000 DM",
    "A64": ">= 1000 DM",
    "A65": "unknown or no savings account",
    "A71": "unemployed",
    "A72": "< 1 year",
    "A73": "1 to < 4 years",
    "A74": "4 to < 7 years",
    "A75": ">= 7 years",
    "A91": "male: divorced/separated",
    "A92": "female: divorced/separated/married",
    "A93": "male: single",
    "A94": "male: married/widowed",
    "A95": "female: single",
    "A101": "none",
    "A102": "co-applicant",
    "A103": "guarantor",
    "A121": "real estate",
    "A122": "building society savings agreement or life insurance",
    "A123": "car or other",
    "A124": "unknown or no property",
    "A141": "bank",
    "A142": "stores",
    "A143": "none",
    "A151": "rent",
    "A152": "own",
    "A153": "for free",
    "A171": "unemployed or unskilled non-resident",
    "A172": "unskilled resident",
    "A173": "skilled employee or official",
    "A174": "management, self-employed or highly qualified",
    "A191": "none",
    "A192": "yes",
    "A201": "yes",
    "A202": "no",
}


def read_frame(path: Path, names: Sequence[str] = ()) -> pd.DataFrame:
    """A file's cells. `names` takes the place of its header, if it has one."""
    table = Files.open([str(path)], ReadOptions(), Expected()).read(quiet)
    if names and len(names) != len(table.columns):
        raise DomconError(
            f"{path} has {len(table.columns)} columns, not the {len(names)} expected."
        )
    columns = map(as_they_are, table.columns.values())
    return pd.DataFrame(dict(zip(names or table.columns, columns, strict=True)))


def breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    bunch = load_breast_cancer()
    names = [name.replace(" ", "_") for name in bunch.feature_names]
    frame = pd.DataFrame(bunch.data, columns=names)
    return frame.assign(diagnosis=bunch.target_names[bunch.target])


def nsl_kdd(path: Path) -> pd.DataFrame:
    frame = read_frame(path, KDD_COLUMNS.split()).drop(columns="difficulty")
    families = {name: family for family, names in KDD_CLASSES.items() for name in names.split()}
    return frame.assign(label=_recoded(frame["label"], families))


def phishing(path: Path) -> pd.DataFrame:
    return read_frame(path).drop(columns="id", errors="ignore")


def adult(path: Path) -> pd.DataFrame:
    frame = read_frame(path, ADULT_COLUMNS.split())
    return frame.assign(income=_recoded(frame["income"], {"<=50K.": "<=50K", ">50K.": ">50K"}))


def german(path: Path) -> pd.DataFrame:
    frame = read_frame(path, GERMAN_COLUMNS.split())
    coded = frame.select_dtypes(exclude="number")
    frame = frame.assign(**{name: _recoded(frame[name], GERMAN_CODEBOOK) for name in coded})
    return frame.assign(risk=frame["risk"].map({1: "good", 2: "bad"}))


def compas(path: Path) -> pd.DataFrame:
    frame, names = read_frame(path), COMPAS_COLUMNS.split()
    if absent := [name for name in names if name not in frame]:
        raise DomconError(f'{path} is not the COMPAS table: it has no column "{absent[0]}".')
    entered, left = (pd.to_datetime(frame[name]) for name in names[-3:-1])
    return frame[names[:-3]].assign(
        days_b_screening_arrest=frame["days_b_screening_arrest"].abs(),
        length_of_stay=(left - entered).dt.days.abs(),
        score=np.where(frame["decile_score"].to_numpy(float) >= 7, "high", "medium or low"),
    )


def diabetes(path: Path) -> pd.DataFrame:
    frame = read_frame(path, DIABETES_COLUMNS.split())
    outcomes = {"tested_negative": "0", "tested_positive": "1"}
    return frame.assign(Outcome=_recoded(frame["Outcome"], outcomes))


def url(path: Path) -> pd.DataFrame:
    return read_frame(path).drop(columns="url", errors="ignore")


def _recoded(column: pd.Series, texts: dict[str, str]) -> pd.Series:
    return column.astype("category").map(lambda code: texts.get(code, code), na_action="ignore")
