"""Find, download and verify the files that a data set is made from."""

import gzip
import hashlib
import os
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pooch

from ..files import atomically, offline

TIMEOUT_SECONDS, RETRIES = 30, 4
# What we read from an archive. Publishers' archives may hold other entries, in any order.
_DRAWINGS = r"(^|/)([^./][^/]*\.png|class_labels\.txt)$"


class DataError(RuntimeError):
    """A data file is missing or damaged, and could not be fetched."""


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or pooch.os_cache("near-and-far") / default).expanduser()


def data_folder() -> Path:
    return _folder("MLLIB_DATA", "data")


def cache_folder() -> Path:
    return _folder("MLLIB_CACHE", "decoded")


def unpack(path: Path, wanted: str = _DRAWINGS) -> dict[str, bytes]:
    """Return the wanted members of a ``.zip`` by name in sorted order, or any other file whole."""
    if path.suffix == ".gz":
        return {path.stem: gzip.decompress(path.read_bytes())}
    if path.suffix != ".zip":
        return {path.name: path.read_bytes()}
    with zipfile.ZipFile(path) as archive:
        return {n: archive.read(n) for n in sorted(archive.namelist()) if re.search(wanted, n)}


def checksum(members: dict[str, bytes]) -> str:
    """Return the MD5 of the members' contents, which repacking an archive does not change."""
    return hashlib.md5(b"".join(members.values()), usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class Archive:
    """A published file: its place in the data folder, its contents' checksum, its mirrors."""

    place: str
    md5: str
    mirrors: tuple[str, ...]
    published_as: str = ""  # its name at the mirrors, if that is not its name here
    wanted: str = _DRAWINGS

    @property
    def path(self) -> Path:
        return data_folder() / self.place

    def read(self) -> dict[str, bytes]:
        """Return the verified members, downloading the file first if it is missing."""
        if not self.path.exists():
            return self._download()
        try:
            return self._verified(self.path)
        except (OSError, ValueError) as error:
            raise self._error(f"is damaged ({error}). Delete it to download it again") from None

    def _verified(self, path: Path) -> dict[str, bytes]:
        try:
            members = unpack(path, self.wanted)
        except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
            raise ValueError(f"it cannot be unpacked: {error}") from None
        if checksum(members) != self.md5:
            raise ValueError("its contents have the wrong checksum")
        return members

    def _download(self) -> dict[str, bytes]:
        if offline():
            raise self._error("is missing, and MLLIB_OFFLINE forbids downloads")
        fetch = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
        failures = []
        for mirror in self.mirrors:
            try:
                with atomically(self.path) as draft:
                    unchecked = {draft.name: None}  # we verify what is inside
                    site = pooch.create(
                        draft.parent,
                        mirror,
                        registry=unchecked,
                        urls={draft.name: self._at(mirror)},
                        retry_if_failed=RETRIES,
                    )
                    site.fetch(draft.name, downloader=fetch)
                    return self._verified(draft)
            except (OSError, ValueError) as error:
                failures.append(f"{mirror}: {error}")
        raise self._error(f"is missing, and could not be downloaded ({'; '.join(failures)})")

    def _at(self, mirror: str) -> str:
        return mirror + (self.published_as or self.path.name)

    def _error(self, problem: str) -> DataError:
        return DataError(
            f"{self.path.name} {problem}.\n"
            f"You can fetch {self._at(self.mirrors[0])} yourself and save it as {self.path}, "
            "or point MLLIB_DATA at a folder that has it.\n"
            "With MLLIB_OFFLINE=1 the chapters run on the built-in sets."
        )
