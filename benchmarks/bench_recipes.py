"""How many broken rows five recipes cover, on rows not used to choose them, and in what time."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import Figure
from domcon_app.adversary.recipes import find_recipes
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.data.source import ReadOptions, Source
from domcon_app.models.model import ModelSettings
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace

RISING = tuple(Limit(name, "up") for name in ("sbytes", "spkts", "dur"))
APPLYING = (
    Limit("person_income", "up", own_share=0.5),
    Limit("loan_amnt", "down", own_share=0.5),
    Limit("loan_intent"),
)
TIED = (
    Limit("sbytes", "up", own_share=0.5),
    Limit("spkts", "up", change=20),
    Limit("dur", "up", unlimited=True),
)
EVADING = Threat(others="fixed", source_class="1", target_class="0")
TIE = "change(sbytes) >= 40 * change(spkts)"
# By name: the table, its label and the threat.
CASES = {
    "unsw-nb15": ("unsw-nb15", "label", replace(EVADING, limits=RISING)),
    "unsw-nb15, tied": ("unsw-nb15", "label", replace(EVADING, limits=TIED, ties=(TIE,))),
    "credit-risk": ("credit-risk", "loan_status", replace(EVADING, limits=APPLYING)),
    "page-blocks, default threat": ("page-blocks", "class", Threat()),
}


def run() -> Iterator[Figure]:
    for name in CASES:
        for kind in ("mlp", "boosting"):
            start = time.process_time()
            work = workspace(name, kind)
            work.run(stages.LEARNED, stages.MODEL, stages.ACCURACY)
            work.run(*stages.attacks(work).values())
            audit = stages.assemble(work)
            attacked = time.process_time()
            recipes = find_recipes(audit.arena, *audit.best)
            spent, last = time.process_time() - attacked, recipes[-1]
            yield Figure(
                f"{name}, {kind}: share of unseen broken rows that the recipes cover",
                last.unseen_covered / last.unseen_rows,
                at_least=0.7,
                detail=f"{last.unseen_covered} of {last.unseen_rows}, by {len(recipes)} recipes",
            )
            yield Figure(
                f"{name}, {kind}: time for recipes against the audit's",
                spent / (attacked - start),
                at_most=0.25,
                detail=f"{spent:.1f} s against {attacked - start:.1f} s of CPU",
            )


def workspace(name: str, kind: str) -> Workspace:
    table, label, threat = CASES[name]
    path = Path(os.environ["DOMCON_DATA"], "laws", f"{table}.csv.gz")
    roles = (("attack_cat", "ignored"),) if table == "unsw-nb15" else ()
    source = Source((str(path),), options=ReadOptions(label=label, roles=roles))
    work = open_table(Workspace().of(Study()), source)
    return work.changed(threat=threat, model=ModelSettings(kind))
