"""Sentences, one a line. Every line that is no comment can be typed back in as a rule."""

from domcon_app.formats.exports.target import Target, preamble
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Entry, Theory


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    lines = preamble(theory, "#", "Rules that are switched off come last, as comments.")
    for entry in sorted(theory.entries, key=lambda entry: not entry.enforced):
        lines += ["", f"# {entry.rule.id}: {', '.join(_facts(entry))}"]
        lines += [f"# {line}" for line in entry.reason.splitlines()]
        lines += [f"# Note: {line}" for line in entry.note.splitlines()]
        lines.append(("" if entry.enforced else "# ") + sentence(entry.rule, theory.schema))
    target.write(lines)
    return ()


def _facts(entry: Entry) -> list[str]:
    evidence = entry.evidence
    facts = {
        "near-rule" if entry.origin == "near" else entry.origin: True,
        entry.grade: entry.origin != "written",
        entry.verdict: entry.verdict != "open",
        "switched off": not entry.enforced,
        "not measured": not evidence.measured,
        f"applies to {evidence.support:,} rows": evidence.support,
        f"broken by {evidence.exceptions:,}": evidence.exceptions,
    }
    return [fact for fact, holds in facts.items() if holds]
