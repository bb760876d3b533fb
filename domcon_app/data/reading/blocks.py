"""A text file as blocks of whole lines in UTF-8."""

from collections.abc import Generator, Iterator
from typing import IO, Any

import charset_normalizer
import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.data.reading import limits
from domcon_app.data.reading.packing import Stored

# The first encoding that fits every byte. The library's test of how much the result looks like
# prose is turned down: it fails tables, taking "−1.5" in UTF-8 for Windows-1252 and "£5" for noise.
DECODING: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "cp1252"],
    "steps": 1,
    "chunk_size": 1,
    "threshold": 100,
    "preemptive_behaviour": False,
}
FIRST_BYTES = 1 << 20
BLOCK_BYTES = 4 << 20
# The end of a file is a block of its own, to be read with care: totals and notes stand there.
TAIL_BYTES = 4 << 10
MOST_LINES_IN_A_CELL = 200
# Once so much is unpacked, it tells how large the whole will be.
TELLING_BYTES = 128 << 20


def blocks(stored: Stored) -> Generator[tuple[bytes, float, bool], None, None]:
    """Each block, the share of the file that is read with it, and whether it is the last."""
    with stored.open() as (stream, done):
        held = b""
        for piece in _as_utf8(_pieces(stream, stored.name), stored.name):
            held += piece
            ending = held[-TAIL_BYTES:]
            blank = len(ending) - len(ending.rstrip(b"\r\n"))
            if end := _end_of_a_row(held, len(held) - blank - TAIL_BYTES):
                yield held[:end], done(), False
                held = held[end:]
        yield held, 1.0, True


def line_count(block: bytes) -> int:
    octets = np.frombuffer(block, np.uint8)
    return int(np.count_nonzero(octets == ord("\n")) or np.count_nonzero(octets == ord("\r")))


def count_lines(stored: Stored, enough: int, progress: Progress) -> int:
    """The lines of a file, counted no further than `enough`: far quicker than reading them."""
    lines = size = 0
    allowed = max(limits.MOST_UNPACKED_BYTES, limits.MOST_PACKING * stored.path.stat().st_size)
    with stored.open() as (stream, done):
        while (lines <= enough or size < TELLING_BYTES) and (piece := stream.read(FIRST_BYTES)):
            progress(0.0, f"Measuring {stored.name}")
            lines, size = lines + line_count(piece), size + len(piece)
            if size >= TELLING_BYTES and size > allowed * done():
                raise limits.unpacks_too_large(stored.name)
    return lines


def _pieces(stream: IO[bytes], file: str) -> Iterator[bytes]:
    """Bytes that end with a line, so that no character is cut in two."""
    held, size = b"", FIRST_BYTES
    while piece := stream.read(size):
        held, whole, size = held + piece, len(piece) == size, BLOCK_BYTES
        end = (held.rfind(b"\n") + 1 or held.rfind(b"\r", 0, -2) + 1) if whole else len(held)
        if end % 2 and b"\0" in held[:TAIL_BYTES]:
            end += 1  # UTF-16 has two bytes to a character.
        if len(held) - end > limits.MOST_LINE_BYTES:
            raise _long_line(file)
        yield held[:end]
        held = held[end:]
    yield held


def _as_utf8(pieces: Iterator[bytes], file: str) -> Iterator[bytes]:
    """Each piece is read as a file of its own, so it gets the byte order mark of the first."""
    mark = b""
    for piece in filter(None, pieces):
        raw = mark + piece
        best = charset_normalizer.from_bytes(raw, **DECODING).best()
        if best is None:
            raise not_text(file)
        mark = raw[: 2 if best.encoding == "utf_16" else 3] if best.bom else b""
        yield str(best).encode()


def _end_of_a_row(text: bytes, before: int) -> int:
    """Where the last line that ends before a position ends, unless that is inside quotes."""
    newline = b"\n" if b"\n" in text else b"\r"
    last = end = text.rfind(newline, 0, max(before, 0)) + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    for _ in range(MOST_LINES_IN_A_CELL):
        if quotes % 2 == 0:
            return end
        earlier = text.rfind(newline, 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', earlier, end), earlier
    # No cell is that long: the odd quote was a character like any other, as in 5" disk.
    return last


def not_text(file: str) -> DomconError:
    return DomconError(
        f"{file} is not a table that domcon can read. It reads delimited text such as CSV (in "
        "UTF-8, UTF-16 or Windows-1252), JSON Lines, ARFF, Excel workbooks and Parquet."
    )


def _long_line(file: str) -> DomconError:
    limit = limits.MOST_LINE_BYTES >> 20
    return DomconError(f"{file} is not a table: it has a line past the limit of {limit} MB.")
