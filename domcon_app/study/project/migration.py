"""Projects of earlier versions, brought up to the present one before they are validated."""

from typing import Any

from domcon_app.data.schema import Edge
from domcon_app.formats.rule_form import SideForm
from domcon_app.theory.rule import Numbers

Content = dict[str, Any]


def from_version_1(contents: Content) -> None:
    for study in contents["studies"]:
        for ruling in study["rulings"]:
            ruling["rule"] = _rule(ruling["rule"])


def _rule(rule: Content) -> Content:
    """Version 1 spelt rules in a way of its own; later ones spell them as the theory file does."""
    return {"relation": rule} if "terms" in rule else {"box": list(map(_side, rule["literals"]))}


def _side(side: Content) -> Content | SideForm:
    if "values" in side:
        return side
    intervals = tuple((Edge(*low), Edge(*high)) for low, high in side["intervals"])
    return SideForm.of(Numbers(**side | {"intervals": intervals}))
