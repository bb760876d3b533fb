"""Projects of earlier versions, brought up to the present one before they are validated."""

from collections.abc import Callable
from typing import Any

from domcon_app.data.catalogue import listed
from domcon_app.data.schema import Edge
from domcon_app.formats.rule_form import SideForm
from domcon_app.theory.rule import Numbers

Content = dict[str, Any]


def from_version_1(contents: Content, member: Callable[[str], Content]) -> None:
    learned = [one for one in contents["results"] if one["stage"] == "learned"]
    studies = contents["studies"]
    theories = {
        studies[one["study"]]["fingerprint"]: member(one["member"])
        for one in learned
        if studies[one["study"]]["given_theory"] is None
    }
    for study in studies:
        for ruling in study["rulings"]:
            ruling["rule"] = _rule(ruling["rule"])
        threat = study["threat"]
        threat["paper_counting"] = threat["full_range"] and study["attack"]["projector"] == "dpll"
        if (source := study["source"]) is not None:
            study["held_out"] = source["test_file"] is not None
            source["options"]["guess_unknown"] = False
            if (theory := theories.get(study["fingerprint"])) and not listed(source["files"]):
                _pin(source["options"], theory)


def _pin(options: Content, theory: Content) -> None:
    """Read the table as it was read then: later releases guess labels and kinds otherwise."""
    if options["label"] is None and "label" not in dict(options["roles"]).values():
        options["label"], options["no_label"] = theory["label"], theory["label"] is None
    coded = {
        feature["name"]: "categorical"
        for feature in theory["features"]
        if not feature.get("one_hot") and any(v[:1].isdigit() for v in feature.get("values", ()))
    }
    options["kinds"] = list((coded | dict(options["kinds"])).items())


def _rule(rule: Content) -> Content:
    """Version 1 spelt rules in a way of its own; later ones spell them as the theory file does."""
    return {"relation": rule} if "terms" in rule else {"box": list(map(_side, rule["literals"]))}


def _side(side: Content) -> Content | SideForm:
    if "values" in side:
        return side
    intervals = tuple((Edge(*low), Edge(*high)) for low, high in side["intervals"])
    return SideForm.of(Numbers(side["feature"], intervals, side["missing"], side["fractions"]))
