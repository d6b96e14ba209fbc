"""Write files so that an interruption never leaves half of one."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a draft path, which becomes ``path`` only if the block ends without an error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
            draft = Path(folder) / path.name
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # some disks only now admit that they are full
            draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        told = f"{error.strerror}: the disk is too full to write {path}. Any earlier copy is kept."
        raise OSError(error.errno, told) from None


def offline() -> bool:
    """Say whether ``MLLIB_OFFLINE`` forbids downloads. The chapters then use the built-in sets."""
    return os.environ.get("MLLIB_OFFLINE", "").lower() not in ("", "0", "false", "no")
