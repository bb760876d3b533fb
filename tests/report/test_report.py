from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from domcon_app.adversary.remedies import Remedy
from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.common.wording import percent
from domcon_app.data.flows import generate_flows
from domcon_app.data.frames import from_frame
from domcon_app.data.source import ReadOptions, Source
from domcon_app.models.model import ModelSettings
from domcon_app.report.blocks import ReportTable
from domcon_app.report.contents import compose
from domcon_app.report.page import write_report
from domcon_app.report.rules import rule_sections
from domcon_app.study import opening, stages
from domcon_app.study.project import open_project, save_project
from domcon_app.study.rule_impact import RuleBreaches
from domcon_app.study.settings import DEPLOYED, CompareSettings, Study
from domcon_app.study.workspace import Workspace
from domcon_app.theory.groups import rule_groups
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Entry, Evidence, Theory
from domcon_app.views.titles import hardening_verdict
from tests.report.reading import page_of

QUICK = Study(
    model=ModelSettings(kind="lr"),
    attacks=("fgsm",),
    attack=AttackSettings(projector="dpll"),
    rows=40,
)


def quick_audit(path):
    work = opening.open_table(Workspace(QUICK), Source((str(path),)))
    work.run(stages.AUDIT)
    return work


def test_the_first_page_gives_the_figures_the_threat_and_their_limits(audited, tmp_path):
    page, results = page_of(audited, tmp_path), audited.audit.summary()
    first = page.first
    right, robust = (round(30 * results[key]) for key in ("clean_accuracy", "robust_accuracy"))
    assert f"gets {right} of 30 test records right. An attacker can turn {right - robust} " in first
    for rung in audited.audit.ladder:
        assert f"{rung.title} {rung.explanation} {percent(rung.share)}" in page.text
    assert "10% of its usual range" in first
    assert ("never that it is safe" in first) == ("proven" not in first)


def test_the_first_page_gives_a_committee_its_facts(audited, tmp_path):
    cut = replace(audited.study.model, threshold=0.7, positive="normal")
    work = audited.changed(
        model=cut, amounts="bytes", threat=Threat(target_class="normal"), sweep=False
    )
    work.run(stages.AUDIT, stages.REMEDIES)
    work = work.changed(signature=work.enforced.signed("A. Reviewer", "2027-01-31").signature)
    page, audit, remedies = page_of(work, tmp_path), work.audit, work.result(stages.REMEDIES)
    for fact in (
        "Logistic regression on flows.csv",
        date.today().isoformat(),
        work.result(stages.MODEL).digest,
        '"normal" when its probability is at least 0.7.',
        "Signed by A. Reviewer on 2027-01-31",
        f"{audit.accuracy.auc:.3f} AUC",
        f"{audit.exposure.under_attack:,.0f} is misjudged under attack",
        f"{audit.recipes[0].text}: {audit.recipes[0].reach_text}",
        f"becomes {percent(remedies[0].robust_accuracy)}",
    ):
        assert fact in page.first
    assert all(one.text in page.text for one in (*audit.recipes, *remedies))
    assert "Recipe 1" in page.text and "The attacker's cost" in page.text
    law = next(entry for entry in work.enforced.entries if entry.enforced)
    changed = work.of(work.study.ruled([law], "rejected")).changed(attacks=("fgsm",))
    changed.run(stages.AUDIT)
    assert "The signature is void" in page_of(changed, tmp_path).first


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("verify", "ttl cannot be forged"),
        ("habits", "records are checked against 1 habit"),
        ("threshold", "the cut-off is set to 0.7"),
        ("harden", "the hardened model is the one in use"),
    ],
)
def test_the_first_page_names_the_remedy_that_its_figures_rest_on(work, tmp_path, kind, said):
    schema, model = work.table.schema, ModelSettings(hidden=(8,), epochs=1)
    habit = Entry(parse("packets <= 20", schema), Evidence(630), grade="habit")
    work = work.changed(attacks=QUICK.attacks, attack=QUICK.attack, model=model, sweep=False)
    work.put(stages.LEARNED, Theory(schema, (habit,)))
    work.run(stages.AUDIT)
    assert "Holds only if" not in page_of(work, tmp_path).first
    remedy = Remedy(kind, "", ("ttl",), 1.0, 0.0, "", (habit.rule.id,), 0.7, "normal")
    work = work.of(opening.with_remedy(work, remedy))
    work.run(stages.AUDIT)
    assert f"Holds only if {said}." in page_of(work, tmp_path).first


def test_formulas_habits_and_unmeasured_rules_are_told_apart(work, tmp_path):
    schema = work.table.schema
    rules = [parse(text, schema) for text in ("ttl = max(packets, 3) / duration", "packets <= 20")]
    entries = Entry(rules[0], origin="near"), Entry(rules[1], Evidence(630), grade="habit")
    work = work.changed(attacks=QUICK.attacks, attack=QUICK.attack)
    work.put(stages.LEARNED, Theory(schema, entries))
    work.run(stages.AUDIT)
    text, habits = page_of(work, tmp_path).text, work.audit.with_habits
    assert "packets <= 20 Off habit 630 0" in text and "The blue columns are worked out" in text
    assert f"would turn away {percent(habits.rejected)} of the real test rows" in text
    blocks, _ = rule_sections(
        Theory(schema, entries), RuleBreaches(work.enforced, work.table, None), work.audit
    )
    row = next(block for block in blocks if isinstance(block, ReportTable)).cells[0]
    assert [cell.text for cell in row[1:4]] == ["Binds", "not measured", "not measured"]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (20, 5, "a loss:"),
        (20, 19, "a loss, though"),
        (20, 21, "no clear gain"),
        (5, 20, "a clear gain"),
    ],
)
def test_a_loss_by_hardening_is_called_one(before, after, said):
    def audit(holds):
        arena = SimpleNamespace(model=SimpleNamespace(digest=str(holds)))
        return SimpleNamespace(arena=arena, robust=np.arange(30) < holds)

    assert said in hardening_verdict(audit(before), audit(after))[0]
    assert "left as it was" in hardening_verdict(audit(before), audit(before))[0]


def test_it_asks_for_nothing_outside_itself(audited, tmp_path):
    page = page_of(audited, tmp_path)
    assert "svg" in page.tags and not page.tags & {"script", "img", "link", "iframe", "image"}
    assert all(value[0] == "#" for name, value in page.attributes if name in ("href", "src"))
    assert "url(" not in page.source and "@import" not in page.source


def test_a_saved_project_gives_the_same_report(audited, tmp_path):
    save_project(audited, tmp_path / "saved.domcon")
    project = open_project(tmp_path / "saved.domcon")
    project.restore(project.workspace)
    assert page_of(project.workspace, tmp_path).source == page_of(audited, tmp_path).source


def test_a_verdict_given_after_the_audit_is_shown_with_its_note(audited, tmp_path):
    entries = [group for group in rule_groups(audited.enforced) if group.enforced][-1].entries
    page = page_of(audited.of(audited.study.ruled(entries, "accepted", "See <RFC 793>")), tmp_path)
    assert "Note: See <RFC 793> Accepted" in page.text
    total = sum(group.enforced for group in rule_groups(audited.enforced))
    assert f"{total - 1} of the {total} groups of rules is still open" in page.first


def test_a_habit_that_a_remedy_deployed_does_not_count_as_reviewed(work, tmp_path):
    schema = work.table.schema
    habit = Entry(parse("packets <= 20", schema), Evidence(630), grade="habit")
    work = work.changed(attacks=QUICK.attacks, attack=QUICK.attack, sweep=False)
    work.put(stages.LEARNED, Theory(schema, (habit,)))
    deployed = work.of(work.study.ruled([habit], "accepted", DEPLOYED))
    deployed.run(stages.AUDIT)
    page = page_of(deployed, tmp_path)
    assert "0 accepted by a reviewer and 1 not yet reviewed" in page.text
    assert "1 of the 1 group of rules is still open" in page.first and "Reviewed" not in page.pieces
    reviewed = deployed.of(deployed.study.ruled(deployed.enforced.entries, "accepted"))
    page = page_of(reviewed, tmp_path)
    assert "1 accepted by a reviewer" in page.text and "Reviewed" in page.pieces


def test_the_examples_read_back_as_valid_records_that_fool_the_model(audited):
    audit, schema = audited.audit, audited.table.schema
    section = next(one for one in compose(audited).sections if one.title == "Examples")
    lines = next(block for block in section.blocks if isinstance(block, ReportTable)).cells
    records, rows, cut = audit.attacked.rows.copy(), [], []
    for number, _, name, real, sent, _ in ([cell.text for cell in line] for line in lines):
        rows += [audit.attacked.source_rows.tolist().index(int(number))] if number else []
        if name not in schema:
            cut.append(rows[-1])
            continue
        feature, place = schema[name], (rows[-1], schema.index(name))
        assert real == feature.text(records[place])
        records[place] = feature.values.index(sent) if feature.categorical else float(sent)
    whole = sorted({*rows} - {*cut})
    assert whole and audit.arena.succeeds(records)[whole].all()


def test_a_proof_gives_the_bracket(audited, tmp_path):
    work = audited.changed(threat=Threat(share=0.01, max_categories=0), prove=True, sweep=False)
    work.run(stages.AUDIT)
    page, (low, high) = page_of(work, tmp_path), map(percent, work.audit.bracket)
    assert f"{low} proven safe" in page.first and "never that it is safe" not in page.first
    assert (f"exactly {high}" if low == high else f"between {low} and {high}") in page.first


def test_a_threat_that_allows_nothing_is_not_called_safe(audited, tmp_path):
    work = audited.changed(threat=Threat(max_features=0), sweep=False)
    work.run(stages.AUDIT)
    assert "Nothing was tested" in page_of(work, tmp_path).first


def test_hardening_is_shown_before_and_after(work, tmp_path, monkeypatch):
    monkeypatch.setattr("domcon_app.adversary.harden_rounds.TURNS_A_ROUND", 2)
    small = ModelSettings(hidden=(8,), epochs=20, learning_rate=0.02)
    plain = work.changed(model=small, attacks=QUICK.attacks, attack=QUICK.attack)
    hardened = plain.changed(hardened=True)
    hardened.run(stages.AUDIT)
    assert "Hardening took" not in page_of(hardened, tmp_path).text
    plain.run(stages.AUDIT)
    page = page_of(hardened, tmp_path)
    before, after = (percent(one.audit.bracket[1]) for one in (plain, hardened))
    assert f"Hardening took accuracy under attack from {before} to {after}" in page.first
    assert "Before and after hardening" in page.text


def test_a_comparison_is_included_once_there_is_one(audited, tmp_path):
    work = audited.changed(compare=CompareSettings(("lr", "svm"), ("fgsm",), 20))
    assert "Attacks compared" not in page_of(work, tmp_path).text
    work.run(stages.COMPARISON)
    success = work.get(stages.COMPARISON).trial("svm", "fgsm", 1.0).success
    text = page_of(work, tmp_path).text
    assert f"Linear SVM FGSM {percent(success)}" in text and "Transfer between models" in text


def test_users_text_stays_text(tmp_path):
    frame = generate_flows(600)
    frame["label"] = "<b>" + frame["label"].astype(str) + "{{7*7}}"
    frame["service"] = '"><img src=x>' + frame["service"].astype(str)
    frame = frame.rename(columns=lambda name: f"</svg><i>{name}&amp;")
    frame.to_csv(tmp_path / "a&amp;b.csv", index=False)
    page = page_of(quick_audit(tmp_path / "a&amp;b.csv"), tmp_path)
    assert not page.tags & {"i", "img"}
    assert page.source.count("<svg") == page.source.count("</svg>")
    for typed in ("</svg><i>service&amp;", "<b>normal{{7*7}}", "a&amp;b.csv"):
        assert typed in page.text


def test_it_gives_away_no_folder_and_no_unused_column(tmp_path):
    frame = generate_flows(600)
    frame.insert(0, "customer_id", [f"SECRET-{n:05}" for n in range(len(frame))])
    path = tmp_path / "private folder" / "flows.csv"
    path.parent.mkdir()
    text = frame.to_csv(index=False, lineterminator="\n")
    path.write_text(f"Export for SECRET-agency\n{text}SECRET-99999,tcp", encoding="utf-8")
    work = quick_audit(path)
    assert any("SECRET" in notice.text for notice in work.table.notices)
    source = page_of(work, tmp_path).source
    assert "flows.csv" in source and work.table.fingerprint in source
    for private in ("SECRET", "customer_id", "private folder", tmp_path.name):
        assert private not in source


def test_it_stays_small_with_many_columns_classes_and_rules(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(500) % 100
    cells = rng.normal(size=(100, 750))[labels] + rng.normal(size=(500, 750))
    frame = pd.DataFrame(cells.round(1)).add_prefix("a_rather_long_name_")
    frame["label"] = [f"class {label}" for label in labels]
    work = opening.with_table(Workspace(replace(QUICK, rows=100)), from_frame(frame, ReadOptions()))
    schema = work.table.schema
    rules = [
        parse(f"if {first} > 3 then {second} < {limit}", schema)
        for first, second in zip(schema.names, schema.names[1:], strict=False)
        for limit in (5, 6, 7, 8)
    ]
    entries = (Entry(rule, verdict=("open", "accepted")[n % 2]) for n, rule in enumerate(rules))
    work.put(stages.LEARNED, Theory(schema, tuple(entries)))
    work.run(stages.AUDIT)
    page = page_of(work, tmp_path)
    assert len(page.source) < 400_000 and len(page.first) < 3000
    assert "2,996 rules" in page.text and "Left out: 80 classes" in page.text
    assert "run from Python" in page.text and "Logistic regression for “label”" in page.first


def test_nothing_is_written_from_stale_results_over_an_input_or_when_cancelled(audited, tmp_path):
    def cancel(done, message):
        raise Cancelled

    with pytest.raises(DomconError, match="out of date"):
        write_report(audited.changed(rows=7), tmp_path / "report.html")
    with pytest.raises(DomconError, match="input"):
        write_report(audited, audited.inputs[0])
    with pytest.raises(Cancelled):
        write_report(audited, tmp_path / "report.html", cancel)
    assert not (tmp_path / "report.html").exists()


def test_only_none_and_all_read_as_round_shares():
    shares = (0, 0.0001, 0.5, 0.9999, 1)
    assert [percent(share) for share in shares] == ["0%", "<0.1%", "50.0%", ">99.9%", "100%"]
