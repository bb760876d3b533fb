"""The sections of the report, in order."""

from datetime import date

from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import counted
from domcon_app.report import advice, examples, findings, record
from domcon_app.report.blocks import Report, Section
from domcon_app.report.comparison import compared
from domcon_app.report.rules import rule_sections
from domcon_app.report.summary import summary
from domcon_app.report.wording import subject
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.rule_impact import RuleBreaches
from domcon_app.study.workspace import Workspace

MESSAGE = "Writing the report"


def compose(work: Workspace, progress: Progress = quiet) -> Report:
    """It holds no timing, so on one day the same study always gives the same report."""
    audit: Audit = work.result(stages.AUDIT)
    before = work.changed(hardened=False).audit if work.study.hardened else None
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
        f"Robustness audit: {subject(work)}",
        f"{date.today().isoformat()} · {attacked}",
        summary(work, before),
        [section for section in (*sections, appendix) if section.blocks],
    )
