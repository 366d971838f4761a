"""Writes a file whole or not at all."""

import errno
import os
import shutil
import uuid
from pathlib import Path


def replace_file(path: str | Path, content: bytes) -> None:
    """Put ``content`` at ``path``. If that fails, the file that was there is untouched.

    As with a plain write, a link is followed, permissions stay, and a read-only file is refused.
    """
    path = Path(path)
    exists = path.exists()
    if exists and not path.is_file():
        path.write_bytes(content)  # a pipe or a device must not be swapped for a file
        return
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if exists:
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename = str(path)  # the caller has never heard of the draft
        raise
    finally:
        draft.unlink(missing_ok=True)
