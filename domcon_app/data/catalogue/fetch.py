"""Finding a named data set's files: in DOMCON_DATA, in the user's cache, or on the web."""

import hashlib
import os
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.common.files import replacing
from domcon_app.common.progress import Progress

TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Remote:
    name: str
    url: str
    """Of the file, or of a zip archive that holds it."""
    sha256: str | None = None
    shape: tuple[int, int] | None = None
    """The rows and columns that a download must have, where no hash is known."""
    copies: tuple[str, ...] = ()
    """Other names under which the same table goes round."""


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("domcon", appauthor=False)


def find(dataset: str, remote: Remote) -> Path | None:
    own = os.environ.get("DOMCON_DATA")
    for folder in (*([Path(own).expanduser()] if own else []), cache_folder()):
        for name in (remote.name, *remote.copies):
            for path in (folder / dataset / name, folder / dataset / f"{name}.gz"):
                if path.is_file():
                    return path
    return None


def download(dataset: str, remote: Remote, progress: Progress) -> Path:
    """Fetch the file into the cache, which it enters only once it is whole and right."""
    import pooch

    target = cache_folder() / dataset / remote.name
    download_progress = _DownloadProgress(progress, f"Downloading {remote.name}")
    download_progress.update(0)
    try:
        with tempfile.TemporaryDirectory() as folder:
            arrived = Path(folder) / remote.name
            get = pooch.HTTPDownloader(
                download_progress, chunk_size=1 << 15, timeout=TIMEOUT_SECONDS
            )
            get(remote.url, str(arrived), None)
            if remote.url.endswith(".zip"):
                with zipfile.ZipFile(arrived) as archive:
                    arrived = Path(archive.extract(remote.name, Path(folder) / "unpacked"))
            content, expected = arrived.read_bytes(), _is_expected(arrived, remote)
    except (OSError, zipfile.BadZipFile, KeyError) as error:
        raise _failed(dataset, remote, _cause(error)) from error
    if not expected:
        raise _failed(dataset, remote, "what arrived is not the expected file")
    with replacing(target) as scratch:
        scratch.write_bytes(content)
    return target


def _is_expected(path: Path, remote: Remote) -> bool:
    if remote.sha256:
        return hashlib.sha256(path.read_bytes()).hexdigest() == remote.sha256
    from domcon_app.data.catalogue.prepare import read_frame

    try:
        return read_frame(path).shape == remote.shape
    except DomconError:
        return False


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return "what arrived is not the expected archive"
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code} {response.reason}"
    return error.strerror or "the server could not be reached"


def _failed(dataset: str, remote: Remote, cause: str) -> DomconError:
    return DomconError(
        f"Could not download {dataset} from {remote.url}: {cause}. Try again, or save "
        f"{remote.name} in {cache_folder() / dataset}, or set DOMCON_DATA to a folder that "
        f"holds {dataset}/{remote.name}."
    )


@dataclass
class _DownloadProgress:
    """A progress callback in the shape of the bar that pooch drives."""

    progress: Progress
    message: str
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.progress(min(1.0, self.done / self.total) if self.total else 0.0, self.message)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.progress(1.0, self.message)
