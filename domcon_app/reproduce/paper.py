"""The experiments of Sheatsley et al. (2021), run again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from domcon_app.adversary.results import AttackResult
from domcon_app.common.files import write_text
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.source import Source
from domcon_app.report import plots
from domcon_app.report.charts import framed, stacked
from domcon_app.reproduce import paper_timing
from domcon_app.reproduce.tables import Reproduction, ResultTable
from domcon_app.study import opening, stages
from domcon_app.study.audit import Audit
from domcon_app.study.presets import PAPER_STEPS, paper_preset
from domcon_app.study.results import Watcher
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.theory.solve.result import Status
from domcon_app.theory.theory import Theory

TITLES = {"nsl-kdd": "NSL-KDD", "phishing": "Phishing"}
TABLE_3 = {"NSL-KDD": ("5,874", "401", "1.7%"), "Phishing": ("2,143", "14", "0.45%")}
_SAID_OF_BOTH = {
    "PGD invalid after 10 steps": "about 60% or more",
    "CSP invalid after 10 steps": "at most 10%",
    "PGD invalid, at the worst step": "up to 82%",
    "CSP invalid examples projected": "nearly 100%",
}
SECTION_5 = {
    "NSL-KDD": {**_SAID_OF_BOTH, "Clauses": "5,330", "Clean accuracy": "70%"},
    "Phishing": {
        **_SAID_OF_BOTH,
        "Clauses": "1,995",
        "Clean accuracy": "above 94%",
        "PGD examples left invalid": "about 40%",
        "Accuracy restored": "34%",
    },
}


@dataclass(frozen=True)
class Experiment:
    """One data set under the paper's preset."""

    title: str
    timing: paper_timing.Timing
    audit: Audit
    """Under the theory learned from all rows, as in section 5."""
    trained: Theory
    """Learned from the training rows alone, as in Table 3."""
    rejected: int
    """The test rows that `trained` rejects."""
    by_clauses: int
    """Those that it rejects without its one-feature rules: bounds, gaps and known categories."""

    def invalid(self, attack: str, step: int) -> float:
        curve = self.audit.results[attack].curve
        return curve[min(step, len(curve) - 1)].invalid


def reproduce_paper(output_dir: str | Path, progress: Progress = quiet) -> Reproduction:
    runs = [
        experiment("nsl-kdd", part(progress, 0, 0.6)),
        experiment("phishing", part(progress, 0.6, 0.7)),
    ]
    return reproduction(runs, paper_timing.scaling(part(progress, 0.7, 1)), Path(output_dir))


def experiment(name: str, progress: Progress = quiet) -> Experiment:
    study, source = paper_preset(Study(attacks=("pgd", "csp")), Source((name,)))
    assert source is not None
    work = opening.open_table(Workspace(study), source, part(progress, 0, 0.1))
    work.run(stages.LEARNED, watcher=Watcher(part(progress, 0.1, 0.15)))
    table, trained = work.result(stages.TABLE), work.enforced
    whole, timing = paper_timing.timed(
        TITLES[name], table, study.learning, part(progress, 0.15, 0.2)
    )
    work = opening.with_theory(work, whole)
    work.run(stages.AUDIT, watcher=Watcher(part(progress, 0.2, 1)))
    wide = tuple(entry for entry in trained.entries if len(entry.rule.features) > 1)
    rejected, by_clauses = (
        len(theory.check(table.test).rejected)
        for theory in (trained, replace(trained, entries=wide))
    )
    return Experiment(
        TITLES[name], timing, work.result(stages.AUDIT), trained, rejected, by_clauses
    )


def reproduction(
    runs: Sequence[Experiment], scaling: Sequence[paper_timing.Timing], folder: Path
) -> Reproduction:
    timings = [run.timing for run in runs]
    figures = {
        folder / "figure-3.svg": stacked(*(plots.clause_bars(r.audit, r.title) for r in runs)),
        folder / "figure-4.svg": stacked(*(plots.curves(r.audit, f"{r.title}. ") for r in runs)),
        folder / "figure-5.svg": paper_timing.figure_5(scaling, timings),
    }
    for path, chart in figures.items():
        write_text(path, framed(chart).svg() + "\n")
    tables = (paper_timing.table_2(timings), _table_3(runs), *map(_section_5, runs))
    return Reproduction(tables, tuple(figures))


def _table_3(runs: Sequence[Experiment]) -> ResultTable:
    rows: list[tuple[str, ...]] = []
    for run in runs:
        share, wide = (count / run.audit.accuracy.rows for count in (run.rejected, run.by_clauses))
        ours = _clauses(run.trained), f"{run.rejected:,}", f"{share:.2%}", f"{wide:.2%}"
        rows += (run.title, "ours", *ours), (run.title, "paper", *TABLE_3[run.title], "-")
    return ResultTable(
        "Table 3: test rows that break the theory",
        ("Data", "Whose", "Clauses", "Violations", "Share", "Without one-feature rules"),
        tuple(rows),
        "The theory is learned from the training rows. Clauses are counted before folding.",
    )


def _section_5(run: Experiment) -> ResultTable:
    audit, (pgd, csp) = run.audit, (run.audit.results[name] for name in ("pgd", "csp"))
    worst, last = max(point.invalid for point in pgd.curve), pgd.curve[-1]
    restored = [point.constrained_accuracy - point.accuracy for point in pgd.curve]
    ours = {
        "Clauses": _clauses(audit.arena.theory),
        "Rules after folding": f"{len(audit.arena.theory.entries):,}",
        "Clean accuracy": f"{audit.accuracy.model:.1%}",
        "PGD invalid after 10 steps": f"{run.invalid('pgd', 10):.1%}",
        "CSP invalid after 10 steps": f"{run.invalid('csp', 10):.1%}",
        "PGD invalid, at the worst step": f"{worst:.1%}",
        "PGD invalid examples projected": _projected(pgd),
        "CSP invalid examples projected": _projected(csp),
        "PGD examples left invalid": f"{(~pgd.at().projection.valid).mean():.1%}",
        "CSP examples left invalid": f"{(~csp.at().projection.valid).mean():.1%}",
        "Accuracy under PGD": f"{last.accuracy:.1%}",
        "Accuracy under constrained PGD": f"{last.constrained_accuracy:.1%}",
        "Accuracy restored": f"{restored[-1]:.1%}",
        "Accuracy restored, at the best step": f"{max(restored):.1%}",
    }
    return ResultTable(
        f"Section 5 on {run.title}",
        ("Figure", "Ours", "Paper"),
        tuple((name, own, SECTION_5[run.title].get(name, "-")) for name, own in ours.items()),
        f"{len(audit.attacked):,} test rows, and the theory learned from all rows. Projection and"
        f" accuracy are after {PAPER_STEPS} steps. A dash: the paper's text gives no figure.",
    )


def _clauses(theory: Theory) -> str:
    return f"{theory.clauses.count:,}" if theory.clauses else "-"


def _projected(result: AttackResult) -> str:
    status = result.at().projection.status
    invalid = status[status != Status.VALID]
    return f"{(invalid == Status.PROJECTED).mean():.1%}" if invalid.size else "none invalid"
