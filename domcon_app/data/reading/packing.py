"""Files as streams of bytes, whether or not they are compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from domcon_app.common.errors import DomconError
from domcon_app.data.reading import limits

ZIP = b"PK\x03\x04"
UNPACKERS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".arff", ".parquet", ".xlsx", ".data", ".test", ".dat")


@dataclass(frozen=True)
class Stored:
    """A file, or one member of a zip archive."""

    path: Path
    member: str | None = None

    @property
    def name(self) -> str:
        return self.path.name if self.member is None else f"{self.member} in {self.path.name}"

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
        """The unpacked bytes, and a way to ask what share of them has been read."""
        with self._explained(), ExitStack() as stack:
            outer: IO[bytes] = stack.enter_context(self.path.open("rb"))
            size = self.path.stat().st_size
            if self.member is not None:
                archive = stack.enter_context(zipfile.ZipFile(outer))
                entry = archive.getinfo(self.member)
                if entry.flag_bits & 1:
                    raise DomconError(f"{self.name} has a password. Unpack it and open that.")
                outer, size = stack.enter_context(archive.open(entry)), entry.file_size
            stream, start = outer, outer.read(8)
            outer.seek(0)
            for marks, unpack in UNPACKERS.items():
                if start.startswith(marks):
                    stream = stack.enter_context(unpack(outer))
            yield stream, lambda: min(1.0, outer.tell() / max(size, 1))

    def start(self, size: int) -> bytes:
        with self.open() as (stream, _):
            return stream.read(size)

    def seekable(self) -> Path | io.BytesIO:
        """For the formats that are not read from front to back."""
        with self.open() as (stream, _):
            if isinstance(stream, io.BufferedReader):
                return self.path
            content = io.BytesIO()
            while piece := stream.read(1 << 24):
                if content.write(piece) and content.tell() > limits.MOST_UNPACKED_BYTES:
                    raise limits.unpacks_too_large(self.name)
            content.seek(0)
            return content

    def members(self) -> list[str]:
        """What a zip archive holds."""
        with self._explained(), zipfile.ZipFile(self.seekable()) as archive:
            return archive.namelist()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (
            EOFError,
            zlib.error,
            lzma.LZMAError,
            gzip.BadGzipFile,
            zipfile.BadZipFile,
        ) as error:
            raise DomconError(f"{self.name} is damaged or cut short. Copy it again.") from error
        except NotImplementedError as error:
            raise DomconError(f"Cannot unpack {self.name}. Unpack it and open that.") from error
        except OSError as error:
            raise DomconError(f"Cannot read {self.name}: {error.strerror or error}.") from error


def tables_among(members: list[str]) -> list[str]:
    """The members of an archive that are likely to be tables, not notes or folders."""
    files = [
        member
        for member in sorted(members)
        if not member.endswith("/")
        and not member.startswith("__MACOSX")
        and not PurePosixPath(member).name.lower().startswith((".", "readme", "licen"))
    ]
    for suffixes in (TABLE_SUFFIXES, (".txt",)):
        if found := [one for one in files if one.lower().removesuffix(".gz").endswith(suffixes)]:
            return found
    return files
