"""Records in a zip, as JSON and plain arrays. Reading one never runs code."""

import io
import json
import zipfile
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from domcon_app.formats.theory_records import ValueForm

ARRAY = "$array"


class ProjectRecord(ValueForm):
    """How one kind of value is filed. The record's fields are the format, not the value's."""

    model_config = ConfigDict(
        arbitrary_types_allowed=True, allow_inf_nan=True, revalidate_instances="never"
    )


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
