"""Writing to disk, so that a full disk or a locked file leaves everything as it was."""

import errno
import os
import secrets
import shutil
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

from ..errors import InputError


def write_file(path: Path, content: bytes) -> None:
    replace_files({path: content})


def replace_files(contents: Mapping[Path, bytes], removed: Collection[Path] = ()) -> None:
    """All or nothing: every file is written under another name before any takes its place."""
    path = None
    try:
        with ExitStack() as tidy, ExitStack() as undo:
            drafts: dict[Path, Path | None] = dict.fromkeys(removed)
            for path, content in contents.items():
                if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced, only written to
                    path.write_bytes(content)
                    continue
                target = path.resolve()  # a link stays a link
                drafts[target] = written = _beside(target)
                tidy.callback(written.unlink, missing_ok=True)
                _write_draft(written, target, content)
            earlier = []
            for position, (path, draft) in enumerate(drafts.items(), start=1):
                # The last move has nothing after it that could fail, so it needs no way back.
                if path.exists() and (position < len(drafts) or not draft):
                    earlier.append(path.replace(_beside(path)))
                    undo.callback(earlier[-1].replace, path)
                elif position < len(drafts):
                    undo.callback(path.unlink, missing_ok=True)
                if draft:
                    draft.replace(path)
            undo.pop_all()
            for old in earlier:
                tidy.callback(old.unlink)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if full else "Close it if it is open"
        raise InputError(
            "cannot_write",
            f"{path} cannot be written: {error.strerror}. Nothing was changed.",
            f"{remedy}, or choose another folder.",
        ) from None


def _beside(path: Path) -> Path:
    return path.with_name(f".oddsboard-{secrets.token_hex(6)}.part")


def _write_draft(draft: Path, target: Path, content: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):  # a rename would pass over that
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with draft.open("xb") as file:
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # some disks admit to being full only now
