"""The pages of the side rail, in order. Each is one package and one line here."""

from typing import NamedTuple


class PageSpec(NamedTuple):
    title: str
    icon: str
    tip: str


PAGES = {
    "data": PageSpec("Data", "table", "The table's features, bins and rows"),
    "rules": PageSpec("Rules", "format-list-checks", "Read, accept, reject and write rules"),
    "robustness": PageSpec("Robustness", "shield-half-full", "How the model stands up to attack"),
    "examples": PageSpec("Examples", "file-compare", "How the model is evaded"),
    "remedies": PageSpec("Remedies", "wrench-outline", "What to fix, and what it gains"),
    "compare": PageSpec("Compare", "chart-scatter-plot", "Attacks, runs and models side by side"),
    "monitor": PageSpec("Monitor", "pulse", "Check another table against the rules"),
}
"""By package. `rules` holds `RulesPage` in its `page.py`, which is imported when first shown."""
