"""The sections of the report, in order."""

from datetime import date
from pathlib import Path

from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import clipped, counted
from domcon_app.report import advice, examples, findings, record
from domcon_app.report.blocks import Report, Section
from domcon_app.report.comparison import compared
from domcon_app.report.rules import rule_sections
from domcon_app.report.summary import summary
from domcon_app.study import stages
from domcon_app.study.rule_impact import RuleBreaches
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness.result import unhardened
from domcon_app.views.titles import model_name

MESSAGE = "Writing the report"


def compose(work: Workspace, progress: Progress = quiet) -> Report:
    """It holds no timing, so on one day the same study always gives the same report."""
    audit, before = work.result(stages.AUDIT), unhardened(work)
    # The audit's own copy of the theory lacks any note or verdict that left its results current.
    theory = work.enforced
    progress(0.0, MESSAGE)
    breaches = RuleBreaches(theory, audit.attacked, audit)
    rules, appendix = rule_sections(theory, breaches, audit)
    parts = {
        "How the model is evaded": advice.evasion(audit),
        "What to do": advice.remedies(work.get(stages.REMEDIES), audit),
        "How the attacks went": findings.attacks(audit, before),
        "Rules": rules,
        "What matters most": findings.what_matters(audit, breaches),
        "Examples": examples.examples(audit),
        "How noticeable the changes are": examples.imperceptibility(audit),
        "Attacks compared": compared(work.get(stages.COMPARISON)),
        "Notices": record.notices(work),
        "How to reproduce this": record.record(work),
    }
    sections: list[Section] = []
    for title, blocks in parts.items():
        progress(len(sections) / len(parts), MESSAGE)
        sections.append(Section(title, list(blocks)))
    attacked = f"{len(audit.attacked):,} of {counted(audit.accuracy.rows, 'test record')} attacked"
    return Report(
        f"Robustness audit: {_subject(work)}",
        f"{date.today().isoformat()} · {attacked}",
        summary(work, before),
        [section for section in (*sections, appendix) if section.blocks],
    )


def _subject(work: Workspace) -> str:
    """The model and its table; or what it predicts, for a table that has no name."""
    model, source = model_name(work), work.study.source
    if source is None:
        return f"{model} for “{clipped(work.result(stages.TABLE).schema.label or '', 40)}”"
    first, more = clipped(Path(source.files[0]).name), len(source.files) - 1
    return f"{model} on {first}" + f" and {counted(more, 'more file')}" * bool(more)
