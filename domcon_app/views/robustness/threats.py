"""The threat editor's table, and what its fields and buttons do to a threat."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domcon_app.adversary.threat import Direction, Limit, Threat, category_numbers
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import listed
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema, number_in, number_text
from domcon_app.study.settings import Study
from domcon_app.theory.derived import clash
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Formula
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import Ruling
from domcon_app.views.columns import Tone, ViewColumn
from domcon_app.views.data.features import range_text
from domcon_app.views.scales import short_number

DIRECTIONS: dict[Direction, str] = {
    "free": "Free",
    "fixed": "Fixed",
    "up": "Up only",
    "down": "Down only",
}
ICONS = {"free": "swap-vertical", "fixed": "lock", "up": "arrow-up", "down": "arrow-down"}


def typed_number(text: str) -> float | None:
    """None for an empty field."""
    if not (text := text.strip()):
        return None
    if not math.isfinite(number := number_in(text)):
        raise DomconError(f'"{text}" is not a number. Write it like 2.5 or 1000, with no commas.')
    return number


def typed_count(text: str, least: int = 0) -> int | None:
    if (number := typed_number(text)) is None:
        return None
    if number % 1 or number < least:
        raise DomconError(f'"{text.strip()}" is not a whole number from {least} up.')
    return int(number)


def typed_share(text: str) -> float | None:
    """Of a percentage."""
    if (number := typed_number(text.strip().removesuffix("%"))) is None:
        return None
    if number < 0:
        raise DomconError(f'"{text.strip()}" is not a percentage from 0 up.')
    return round(number / 100, 12)


def field_text(number: float | None) -> str:
    return "" if number is None else number_text(number)


def share_text(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.10g}%"


def matching(schema: Schema, search: str) -> list[int]:
    """The features whose names hold any of the words between commas."""
    names, words = enumerate(name.casefold() for name in schema.names), _words(search)
    return [position for position, name in names if any(word in name for word in words)]


def meant(names: Sequence[str], search: str) -> list[str]:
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
        """Fix these features, or free them if all are fixed."""
        fixed = self.values(features, "direction") == {"fixed"}
        return self.with_part(features, "direction", "free" if fixed else "fixed")

    def only(self, features: Sequence[Feature]) -> Threat:
        """These features may change, and derived ones follow. All others are fixed."""
        limits = [self.of(feature.name) for feature in features]
        freed = [replace(o, direction="free") if o.direction == "fixed" else o for o in limits]
        held = [limit for limit in self.threat.limits if limit.feature in self.derived]
        return replace(self.threat, others="fixed", limits=()).with_limits(*held, *freed)


def with_class_names(threat: Threat, schema: Schema, names: Sequence[str]) -> Threat:
    """One name for each class, or none. The classes that the threat picks stay the same."""

    def spelt(name: str) -> str:
        return schema.classes[threat.class_index(schema, name)]

    pairs = zip(schema.classes, map(str.strip, names), strict=True)
    return replace(
        threat,
        source_class=tuple(map(spelt, threat.sources)),
        target_class=threat.target_class and spelt(threat.target_class),
        class_names=tuple((own, name) for own, name in pairs if name not in ("", own)),
    )


def usual_changes(table: Dataset, threat: Threat, progress: Progress = quiet) -> dict[str, float]:
    """The largest change of each number, where it has no limit of its own."""
    usual, changes = replace(threat, limits=()), {}
    train = slice(None) if table.is_test is None else np.flatnonzero(~table.is_test)
    for position, feature in enumerate(table.schema.features):
        progress(position / len(table.schema), "")
        if not feature.categorical:
            change = usual.change(feature, table.rows[train, position])
            changes[feature.name] = float(
                feature.round_down(np.array(change + 1e-4 * feature.step))
            )
    return changes


def limit_columns(
    schema: Schema,
    threat: Threat,
    protected: Sequence[str],
    usual: Mapping[str, float],
    formulas: Mapping[str, Sequence[Formula]],
) -> list[ViewColumn]:
    """`usual` may lack features whose default change is still being worked out."""
    features, names = schema.features, schema.names
    limits = list(map(Limits(threat, formulas).of, names))
    fixed = [limit.direction == "fixed" for limit in limits]
    follows = [one.feature in formulas and one.direction == "free" for one in limits]
    given = [bool(one.change_text) or one.to is not None for one in limits]

    def change_text(row: int) -> str:
        limit = limits[row]
        if fixed[row] or features[row].constant:
            return "–"
        if features[row].categorical:
            return (
                "another value" if limit.to is None else f"to {listed(limit.to, 4, 'or') or 'none'}"
            )
        if limit.change is not None:
            return number_text(limit.change * threat.scale)
        if given[row]:
            return limit.change_text + " of its value" * (not limit.unlimited)
        if names[row] in formulas:
            return f"from {listed(sorted({n for f in formulas[names[row]] for n in f.inputs}))}"
        if (change := usual.get(names[row])) is None:
            return "…"
        return "any" if math.isinf(change) else f"{short_number(change)} (default)"

    def direction_tone(row: int) -> Tone:
        return (
            "good"
            if follows[row]
            else "muted"
            if limits[row].direction == threat.others
            else "accent"
        )

    def formula_text(row: int) -> str:
        return "\n".join(sentence(one, schema) for one in formulas.get(names[row], ()))

    return [
        ViewColumn(
            "Fix",
            [float(one) for one in fixed],
            lambda _: "",
            tip="Tick a feature that the attacker cannot change, or select it and press Space",
            icon=lambda row: "checkbox-marked" if fixed[row] else "checkbox-blank-outline",
            tone=lambda row: "accent" if fixed[row] else "muted",
            left=True,
            width=44,
        ),
        ViewColumn(
            "Feature",
            names,
            icon=lambda row: "shield-account-outline" if names[row] in protected else None,
            stretch=True,
            wrap=True,
        ),
        ViewColumn(
            "Range",
            [range_text(one) for one in features],
            tone=lambda _: "muted",
            width=140,
            wrap=True,
        ),
        ViewColumn(
            "May move",
            [
                "Follows" if f else DIRECTIONS[one.direction]
                for one, f in zip(limits, follows, strict=True)
            ],
            icon=lambda row: "function-variant" if follows[row] else ICONS[limits[row].direction],
            tone=direction_tone,
            cell_tip=formula_text,
            width=112,
        ),
        ViewColumn(
            "Largest change",
            list(map(change_text, range(len(names)))),
            tip="In the feature's own units",
            tone=lambda row: "accent" if given[row] and not fixed[row] else "muted",
            cell_tip=formula_text,
            width=196,
            wrap=True,
        ),
        ViewColumn("Also", list(map(_also, limits)), tone=lambda _: "accent", width=110, wrap=True),
    ]


def _also(limit: Limit) -> str:
    cost = f"costs {field_text(limit.cost)}" * (limit.cost is not None)
    return ", ".join(filter(None, [_bounds(limit), "may be blank" * limit.may_blank, cost]))


def _bounds(limit: Limit) -> str:
    low, high = field_text(limit.low), field_text(limit.high)
    if low and high:
        return f"{low} to {high}"
    return f"≥ {low}" if low else f"≤ {high}" if high else ""
