"""Records in a zip, as JSON and plain arrays. Reading one never runs code."""

import io
import json
import zipfile
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

ARRAY = "$array"


class Record(BaseModel):
    """How one kind of value is filed. The record's fields are the format, not the value's."""

    model_config = ConfigDict(
        extra="forbid", from_attributes=True, arbitrary_types_allowed=True, defer_build=True
    )
    builds: ClassVar[Callable[..., Any]]

    def __init_subclass__(cls, of: Callable[..., Any] | None = None) -> None:
        if of is not None:
            cls.builds = of

    def value(self) -> Any:
        return type(self).builds(**{name: _value(field) for name, field in self})


def _value(field: object) -> object:
    if isinstance(field, Record):
        return field.value()
    if type(field) is tuple:
        return tuple(map(_value, field))
    return field


def write_record(archive: zipfile.ZipFile, name: str, record: BaseModel) -> None:
    def store(thing: object) -> object:
        if isinstance(thing, np.generic):
            return thing.item()
        member = f"arrays/{len(archive.filelist)}.npy"
        with archive.open(member, "w", force_zip64=True) as file:
            np.save(file, np.asarray(thing), allow_pickle=False)
        return {ARRAY: member}

    archive.writestr(name, json.dumps(record.model_dump(warnings=False), default=store))


def read_content(archive: zipfile.ZipFile, name: str) -> Any:
    """A member's JSON with its arrays. Raises ValueError or KeyError if it is damaged."""

    def fetch(thing: dict[str, Any]) -> object:
        if thing.keys() != {ARRAY} or not isinstance(thing[ARRAY], str):
            return thing
        return np.load(io.BytesIO(archive.read(thing[ARRAY])), allow_pickle=False)

    return json.loads(archive.read(name), object_hook=fetch)
