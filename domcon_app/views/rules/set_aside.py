"""Verdicts on rules that no longer fit the table."""

from collections.abc import Sequence

from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Categories, Rule, sides_of
from domcon_app.theory.verdicts import Ruling
from domcon_app.views.columns import ViewColumn


def left_out_columns(rulings: Sequence[tuple[Ruling, str]]) -> list[ViewColumn]:
    sentences = [_sentence_without_schema(ruling.rule) for ruling, _ in rulings]
    return [
        ViewColumn("Rule", sentences, stretch=True, wrap=True),
        ViewColumn("Verdict", [ruling.verdict for ruling, _ in rulings]),
        ViewColumn("Note", [ruling.note for ruling, _ in rulings]),
        ViewColumn("Why it does not fit", [reason for _, reason in rulings]),
    ]


def _sentence_without_schema(rule: Rule) -> str:
    """With its features gone, only the rule itself tells what they were like."""
    features = {name: Feature(name, "real") for name in rule.features}
    for side in sides_of(rule):
        if isinstance(side, Categories):
            features[side.feature] = Feature(side.feature, "categorical", (*side.values, "other"))
    return sentence(rule, Schema(tuple(features.values())))
