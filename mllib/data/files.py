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

from ..files import atomically

TIMEOUT_SECONDS, RETRIES = 30, 4
# What we read from an archive. Publishers' archives may hold other entries, in any order.
_WANTED = re.compile(r"(^|/)([^./][^/]*\.png|class_labels\.txt)$")


class DataError(RuntimeError):
    """A data file is missing or damaged, and could not be fetched."""


def offline() -> bool:
    """Say whether ``MLLIB_OFFLINE`` forbids downloads. The chapters then use the built-in sets."""
    return os.environ.get("MLLIB_OFFLINE", "").lower() not in ("", "0", "false", "no")


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or pooch.os_cache("near-and-far") / default).expanduser()


def data_folder() -> Path:
    return _folder("MLLIB_DATA", "data")


def cache_folder() -> Path:
    return _folder("MLLIB_CACHE", "decoded")


def unpack(path: Path) -> dict[str, bytes]:
    """Return the members of a ``.zip`` by name in sorted order, or the one member of a ``.gz``."""
    if path.suffix == ".gz":
        return {path.stem: gzip.decompress(path.read_bytes())}
    with zipfile.ZipFile(path) as archive:
        return {n: archive.read(n) for n in sorted(archive.namelist()) if _WANTED.search(n)}


def checksum(members: dict[str, bytes]) -> str:
    """Return the MD5 of the members' contents, which repacking an archive does not change."""
    return hashlib.md5(b"".join(members.values()), usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class Archive:
    """A published file: its place in the data folder, its contents' checksum, its mirrors."""

    place: str
    md5: str
    mirrors: tuple[str, ...]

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
            members = unpack(path)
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
                        draft.parent, mirror, registry=unchecked, retry_if_failed=RETRIES
                    )
                    site.fetch(draft.name, downloader=fetch)
                    return self._verified(draft)
            except (OSError, ValueError) as error:
                failures.append(f"{mirror}: {error}")
        raise self._error(f"is missing, and could not be downloaded ({'; '.join(failures)})")

    def _error(self, problem: str) -> DataError:
        return DataError(
            f"{self.path.name} {problem}.\n"
            f"You can fetch {self.mirrors[0]}{self.path.name} yourself and save it as {self.path}, "
            "or point MLLIB_DATA at a folder that has it.\n"
            "With MLLIB_OFFLINE=1 the chapters run on the built-in sets, digits and glyphs."
        )
