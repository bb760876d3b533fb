"""The threat as a TOML file, which people write by hand. A mistake is named with its key."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.files import read_text, write_text
from domcon_app.common.wording import listed
from domcon_app.data.schema import Schema, number_text

NO_LIMIT = "any"

Reader = Callable[[Any], Any]


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise DomconError("It must be a number, without quotes.")
    return value


def _number_or_any(value: Any) -> float | None:
    if value != NO_LIMIT and (isinstance(value, bool) or not isinstance(value, int | float)):
        raise DomconError(f'It must be a number, or "{NO_LIMIT}" for no limit.')
    return None if value == NO_LIMIT else value


def _count(value: Any) -> float | None:
    number = _number_or_any(value)
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise DomconError("It must be true or false, without quotes.")
    return value


def _text(value: Any) -> str:
    """A class or a category may be written as the number or the truth value that it spells."""
    if not isinstance(value, str | int | float):
        raise DomconError("It must be one name, in quotes.")
    return str(value) if isinstance(value, str | int) else number_text(value)


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise DomconError("It must be a table, such as { key = value }.")
    return value


def _class_names(value: Any) -> tuple[tuple[str, str], ...]:
    return tuple((spelt, _text(name)) for spelt, name in _table(value).items())


# Each key of the file, with the field that it sets and how its value is read.
THREAT_KEYS: dict[str, tuple[str, Reader]] = {
    "classes": ("class_names", _class_names),
    "from": ("source_class", _texts),
    "to": ("target_class", _text),
    "others": ("others", _text),
    "share": ("share", _number_or_any),
    "full_range": ("full_range", _flag),
    "scale": ("scale", _number),
    "max_features": ("max_features", _count),
    "max_categories": ("max_categories", _count),
    "max_cost": ("max_cost", _number_or_any),
    "class_bounds": ("class_bounds", _flag),
    "paper_counting": ("paper_counting", _flag),
    "rules": ("ties", _texts),
}
LIMIT_KEYS: dict[str, Reader] = {
    "direction": _text,
    "change": lambda value: value if isinstance(value, str) else _number(value),
    "low": _number,
    "high": _number,
    "to": _texts,
    "may_blank": _flag,
    "cost": _number,
    "blank_cost": _number,
}


def read_threat(path: str | Path, schema: Schema | None = None) -> Threat:
    """With a `schema`, names that the table lacks are mistakes too."""
    if (text := read_text(path)) is None:
        raise DomconError(f"{path} is not a threat file: it holds no text.")
    return threat_from_text(text, str(path), schema)


def threat_from_text(text: str, name: str = "the threat", schema: Schema | None = None) -> Threat:
    try:
        content = tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise DomconError(f"Cannot read {name} as TOML: {str(error).rstrip('.')}.") from error

    @contextmanager
    def at(*key: str) -> Iterator[None]:
        try:
            yield
        except DomconError as error:
            place = ".".join(tomlkit.key(part).as_string() for part in key)
            raise DomconError(f"In {name}, at {place}: {error}") from None

    def checked(threat: Threat) -> Threat:
        if schema is not None:
            threat.check(schema)
        return threat

    for key in content:
        with at(key):
            _require_known(key, [*THREAT_KEYS, "features"])
    threat, limits = Threat(), []
    for key, (field, read) in THREAT_KEYS.items():
        if key in content:
            with at(key):
                threat = checked(replace(threat, **{field: read(content[key])}))
    with at("features"):
        features = _table(content.get("features", {}))
    for feature, settings in features.items():
        with at("features", feature):
            (limit,), own = checked(Threat((Limit(feature),))).limits, _table(settings)
        for key, value in own.items():
            with at("features", feature, key):
                _require_known(key, list(LIMIT_KEYS))
                value = LIMIT_KEYS[key](value)
                change = key == "change"
                limit = limit.with_change(value) if change else replace(limit, **{key: value})
                checked(Threat((limit,)))
                if change and not limit.unlimited and schema and schema[feature].categorical:
                    raise DomconError(f'"{feature}" holds categories. List its moves under "to".')
        limits.append(limit)
    return replace(threat, limits=tuple(limits))


def _require_known(key: str, known: list[str]) -> None:
    if key not in known:
        near = get_close_matches(key, known, 1)
        hint = f"Did you mean {near[0]}?" if near else f"The keys are {listed(known, None)}."
        raise DomconError(f"There is no such key. {hint}")


def threat_text(threat: Threat) -> str:
    """The file's text, with only what differs from the defaults."""
    document, usual = tomlkit.document(), Threat()
    for key, (field, _) in THREAT_KEYS.items():
        if key != "classes" and (value := getattr(threat, field)) != getattr(usual, field):
            document[key] = _plain(value)
    tables: Mapping[str, Mapping[str, object]] = {
        "classes": dict(threat.class_names),
        "features": {limit.feature: _line(limit) for limit in threat.limits},
    }
    document.update({key: table for key, table in tables.items() if table})
    return tomlkit.dumps(document)


def _line(limit: Limit) -> object:
    line, usual = tomlkit.inline_table(), Limit(limit.feature)
    for key in LIMIT_KEYS:
        if key == "change" and limit.change is None and limit.change_text:
            line[key] = limit.change_text
        elif (value := getattr(limit, key)) != getattr(usual, key):
            line[key] = _plain(value)
    return line


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else float(value)
    return NO_LIMIT if value is None else list(value) if isinstance(value, tuple) else value


def write_threat(threat: Threat, path: str | Path) -> None:
    write_text(path, threat_text(threat))
