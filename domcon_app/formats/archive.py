"""A zip of JSON and plain arrays, for frozen values. Reading one never runs code."""

import io
import json
import zipfile
from functools import cache
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

ARRAY = "$array"


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # Pydantic hands its config down to plain dataclasses only from a container around them.
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))


def write_value(archive: zipfile.ZipFile, name: str, kind: Any, value: object) -> None:
    def store(thing: object) -> object:
        if isinstance(thing, np.generic):
            return thing.item()
        member = f"arrays/{len(archive.filelist)}.npy"
        with archive.open(member, "w", force_zip64=True) as file:
            np.save(file, np.asarray(thing), allow_pickle=False)
        return {ARRAY: member}

    (plain,) = _adapter(kind).dump_python((value,), warnings=False)
    archive.writestr(name, json.dumps(plain, default=store))


def read_value(archive: zipfile.ZipFile, name: str, kind: Any) -> Any:
    """Raises ValueError or KeyError if the member is missing or is not of this kind."""

    def fetch(thing: dict[str, Any]) -> object:
        if thing.keys() != {ARRAY}:
            return thing
        return np.load(io.BytesIO(archive.read(thing[ARRAY])), allow_pickle=False)

    return _adapter(kind).validate_python((json.loads(archive.read(name), object_hook=fetch),))[0]
