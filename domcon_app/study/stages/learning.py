"""Reading the table, learning its rules, and laying the expert's verdicts over them."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from domcon_app.common.progress import part
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import select
from domcon_app.study import tables
from domcon_app.study.results import Results, Stage, Watcher
from domcon_app.study.settings import digest
from domcon_app.theory.evidence import evidence, with_held_out
from domcon_app.theory.learners import learn
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import UNMEASURED, Evidence, Theory
from domcon_app.theory.verdicts import apply_rulings, misfit

if TYPE_CHECKING:
    from domcon_app.theory.solve.query import Finding


def enforced(work: Results) -> Theory:
    """The learned or given rules, with the expert's verdicts."""
    return _ruled(work)[0]


def rules_key(work: Results) -> str:
    """Stands for what the theory enforces, so that a note leaves results current."""
    return "" if work.get(LEARNED) is None else _ruled(work)[1]


def _ruled(work: Results) -> tuple[Theory, str]:
    # A project's rules are shown before its table is read, and must not stay unmeasured.
    if (measured := work.get(TABLE) is not None) not in work.memo.theories:
        theory = apply_rulings(work.result(LEARNED), work.study.rulings, partial(_evidence, work))
        study = work.study
        theory = replace(
            theory,
            entries=tuple(
                entry
                if entry.evidence.measured
                else replace(entry, evidence=_evidence(work, entry.rule))
                for entry in theory.entries
            ),
            habits=theory.habits if study.habits is None else study.habits,
            accepted_only=study.accepted_only,
            signature=study.signature,
        )
        work.memo.theories[measured] = theory, digest(work.key(LEARNED), theory.digest)
    return work.memo.theories[measured]


def _evidence(work: Results, rule: Rule) -> Evidence:
    """Of a rule that the learner did not give, such as a written one."""
    table = work.get(TABLE)
    if table is None or misfit(rule, table.schema):
        return UNMEASURED
    key = work.key(TABLE) + rule.id
    if key not in work.cache.evidence:
        own = select(replace(table, ignored=None), rule.features)
        work.cache.evidence[key] = evidence(rule, own.train, own.test)
    return work.cache.evidence[key]


def _read(work: Results, watcher: Watcher) -> Dataset:
    return tables.split(tables.read_again(work.study, watcher.progress), work.study.seed)


def _learning(work: Results) -> object:
    study = work.study
    return study.theory_key if study.given_theory else (work.key(TABLE), study.theory_key)


def _learn(work: Results, watcher: Watcher) -> Theory:
    study = work.study
    if study.given_theory is not None:
        from domcon_app.formats.theory_file import theory_from_text

        return theory_from_text(study.given_theory, "the given theory")
    table = work.result(TABLE)
    chosen = bool(study.source and study.source.options.features)
    settings = replace(study.learning, seed=study.seed, fit_features=not chosen)
    theory = learn(tables.learning_rows(table, study), settings, part(watcher.progress, 0, 0.9))
    return with_held_out(theory, table.test)


def _lint(work: Results, watcher: Watcher) -> "tuple[Finding, ...]":
    from domcon_app.theory.solve.query import lint

    return lint(enforced(work), watcher.progress)


TABLE: Stage[Dataset] = Stage(
    "table", lambda work: (), lambda work: (work.study.fingerprint, work.study.seed), _read, kept=2
)


LEARNED: Stage[Theory] = Stage(
    "learned", lambda work: (TABLE,) * (work.study.given_theory is None), _learning, _learn, 3
)


FLAGS: "Stage[tuple[Finding, ...]]" = Stage("flags", lambda work: (LEARNED,), rules_key, _lint)
