"""What the threat editor's search, fields and buttons do to a threat."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from domcon_app.adversary.threat import Limit, Threat, category_numbers
from domcon_app.common.errors import DomconError
from domcon_app.data.schema import Feature, Schema
from domcon_app.study.settings import Study
from domcon_app.theory.derived import clash
from domcon_app.theory.rule import Formula
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import Ruling


def matching(schema: Schema, search: str) -> list[int]:
    """The features whose names hold any of the words between commas."""
    names, words = enumerate(name.casefold() for name in schema.names), _words(search)
    return [position for position, name in names if any(word in name for word in words)]


def best_matches(names: Sequence[str], search: str) -> list[str]:
    """Of the matches, those to select: "age" means age if there is one, and not mortgage too."""
    folded, words = [name.casefold() for name in names], _words(search)
    parts = [word for word in words if word not in folded]
    return [
        name
        for name, low in zip(names, folded, strict=True)
        if low in words or any(part in low for part in parts)
    ]


def _words(search: str) -> list[str]:
    return [word.strip().casefold() for word in search.split(",") if word.strip()] or [""]


def formulas_of(theory: Theory | None, threat: Threat, schema: Schema) -> dict[str, list[Formula]]:
    """By derived feature, the formulas that work it out."""
    found: dict[str, list[Formula]] = {}
    if theory is not None and not threat.paper_counting:
        for formula in theory.grid(schema).derived.formulas:
            found.setdefault(str(formula.defines), []).append(formula)
    return found


def turned(study: Study, theory: Theory, formula: Formula, name: str) -> Study:
    """With the formula working out `name`, so that its present feature can be changed."""
    other = formula.turned(name)
    if other is None:
        raise DomconError(f"This formula cannot be solved for {name}.")
    rest = [one for one in theory.grid(theory.schema).derived.formulas if one != formula]
    if problem := clash(other, rest):
        raise DomconError(problem)
    entry = next(one for one in theory.entries if one.rule == formula)
    if not entry.enforced:
        # A formula with exceptions must go on rejecting no row. Its note keeps it in the theory.
        kept = Ruling(other, "open", entry.note or f"Turned round, so that {name} follows.")
        return study.ruled([entry], "rejected").with_rulings([kept])
    return study.with_rule(other, entry.note, instead_of=entry)


def takes(feature: Feature, part: str) -> bool:
    """Whether this part of a `Limit` means anything for the feature."""
    if part in ("change_text", "to"):
        return feature.categorical == (part == "to")
    bound = part in ("low", "high")
    return not (bound and feature.categorical and category_numbers(feature) is None)


@dataclass(frozen=True)
class Limits:
    """A threat's limits as the editor shows them: a derived feature is free until it is limited."""

    threat: Threat
    derived: Collection[str] = ()

    def own(self, name: str) -> bool:
        return any(limit.feature == name for limit in self.threat.limits)

    def of(self, name: str) -> Limit:
        follows = name in self.derived and not self.own(name)
        return Limit(name) if follows else self.threat.limit(name)

    def values(self, features: Iterable[Feature], part: str) -> set[Any]:
        return {getattr(self.of(one.name), part) for one in features if takes(one, part)}

    def with_part(self, features: Iterable[Feature], part: str, value: Any) -> Threat:
        """Set one part of the limits of all the features that take it."""

        def changed(name: str) -> Limit:
            # To say how a feature may move frees it, where it was fixed only as one of the others.
            moves = part in ("change_text", "low", "high", "to") and not self.own(name)
            limit = Limit(name) if moves else self.of(name)
            if part == "change_text":
                return limit.with_change(value)
            return replace(limit, **{part: value})

        return self.threat.with_limits(*(changed(f.name) for f in features if takes(f, part)))

    def toggled(self, features: Sequence[Feature]) -> Threat:
        """Lock these features, or free them if all are locked."""
        fixed = self.values(features, "direction") == {"fixed"}
        return self.with_part(features, "direction", "free" if fixed else "fixed")

    def only(self, features: Sequence[Feature]) -> Threat:
        """These features may change, and derived ones follow. All others are locked."""
        limits = [self.of(feature.name) for feature in features]
        freed = [replace(o, direction="free") if o.direction == "fixed" else o for o in limits]
        held = [limit for limit in self.threat.limits if limit.feature in self.derived]
        return replace(self.threat, others="fixed", limits=()).with_limits(*held, *freed)


def source_classes(threat: Threat, schema: Schema) -> tuple[str, ...]:
    """The classes that are attacked, as the table spells them."""
    return tuple(schema.classes[threat.class_index(schema, name)] for name in threat.sources)


def target_class(threat: Threat, schema: Schema) -> str | None:
    goal = threat.goal(schema)
    return None if goal is None else schema.classes[goal]


def with_tie(threat: Threat, schema: Schema, line: int, text: str) -> Threat:
    """An empty text takes the tie on this line away."""
    ties = [*threat.ties[:line], text.strip(), *threat.ties[line + 1 :]]
    threat = replace(threat, ties=tuple(filter(None, ties)))
    threat.check(schema)
    return threat


def with_class_names(threat: Threat, schema: Schema, names: Sequence[str]) -> Threat:
    """One name for each class, or none. The classes that the threat picks stay the same."""
    pairs = zip(schema.classes, map(str.strip, names), strict=True)
    return replace(
        threat,
        source_class=source_classes(threat, schema),
        target_class=target_class(threat, schema),
        class_names=tuple((own, name) for own, name in pairs if name not in ("", own)),
    )
