"""Writing a file in one step, so that a failure or a kill leaves the old one."""

import errno
import json
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lightning_magnet.core.errors import Outage


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which then replaces `path` in one step: a kill leaves the old file or the new.

    A link is written through, and a file that is there keeps its permissions.

    Raises:
        Outage: With `path` as its file name, whichever step failed.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{os.getpid()}.{threading.get_native_id()}.partial{target.suffix}")
    try:
        if target.exists() and not target.is_file():
            yield target  # a device or a pipe must not be replaced
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        if target.exists():
            if not os.access(target, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            partial.touch(0o600)  # private until it has the old file's permissions
        yield partial
        if target.exists():
            _copy_permissions(target, partial)
        partial.replace(target)
    except OSError as error:
        raise Outage(error.errno, f"cannot be written ({error.strerror or error})", str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(PermissionError):  # some network drives have no permissions to set
        shutil.copymode(old, new)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
