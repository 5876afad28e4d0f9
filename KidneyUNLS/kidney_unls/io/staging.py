"""The one way to disk: write aside, then move into place under a lock.

Nothing half-written is ever seen, two runs never mix, and only our own unchanged files are replaced.
"""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from locket import LockError, lock_file

from ..core.errors import WriteError
from .record import (
    HIDDEN,
    AlreadyExistsError,
    InTheWayError,
    Record,
    digest_of,
    files_named,
    read_record,
    replaced_by,
    write_record,
)

__all__ = [
    "AlreadyExistsError",
    "InTheWayError",
    "check_writable",
    "staged",
    "write_text",
]


def check_writable(
    folder: Path,
    names: Sequence[str],
    *,
    overwrite: bool,
    stale: Collection[str] = (),
    inputs: Collection[Path] = (),
) -> None:
    """Refuse at once what `staged`, given the same arguments, would refuse after the work."""
    with _writing(folder):
        with _lock(folder) if (folder / HIDDEN).is_dir() else ExitStack():
            replaced_by(folder, names, overwrite=overwrite, stale=stale, inputs=inputs)
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InTheWayError(nearest, "is a file, where a folder is needed")
    if not os.access(nearest, os.W_OK):
        raise WriteError(folder, "Permission denied.")


@contextmanager
def staged(
    folder: Path,
    names: Sequence[str],
    *,
    overwrite: bool,
    stale: Collection[str] = (),
    inputs: Collection[Path] = (),
) -> Iterator[Path]:
    """Yield a scratch folder. What is written there under `names` then moves into `folder`.

    A name that ends in a slash is a sub-folder of files. The last name marks the set as complete:
    it is the first to go and the last to arrive. Earlier output under `stale` names is removed
    with the rest. `inputs` are the files that the run has read, which are never touched.
    """
    check_writable(folder, names, overwrite=overwrite, stale=stale, inputs=inputs)
    is_new = not folder.exists()
    with _writing(folder), _scratch(folder, beside=is_new) as scratch:
        yield scratch
        written = {
            file: [digest_of(scratch / file)]
            for name in names
            for file in files_named(scratch, name)
        }
        write_record(scratch, written)
        if not (is_new and _renamed(scratch, folder)):
            _make_hidden(folder)
            with _lock(folder):
                old = replaced_by(folder, names, overwrite=overwrite, stale=stale, inputs=inputs)
                _exchange(folder, old, scratch, written)
    _clear_abandoned(folder)


def write_text(path: Path, text: str, *, overwrite: bool, inputs: Collection[Path] = ()) -> None:
    with staged(path.parent, [path.name or "."], overwrite=overwrite, inputs=inputs) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8", errors="replace", newline="")


def _exchange(folder: Path, old: Record, scratch: Path, new: Record) -> None:
    """Put the new files in place of the old: all of them or, if one cannot be moved, none."""
    before, aside = read_record(folder), scratch / HIDDEN
    write_record(folder, before | {n: old.get(n, []) + new.get(n, []) for n in old | new})
    going = sorted(old, key=lambda name: name not in list(new)[-1:]) if len(old | new) > 1 else []
    moves = [(folder / name, aside / str(number)) for number, name in enumerate(going)]
    moves += [(scratch / name, folder / name) for name in new]
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            source.replace(target)
            if len(moves) > 1:
                undo.callback(target.replace, source)
        undo.pop_all()
    for emptied in {(folder / name).parent for name in old} - {folder}:
        with suppress(OSError):
            emptied.rmdir()
    kept = {name: digests for name, digests in before.items() if (folder / name).exists()}
    write_record(folder, kept | new)


def _renamed(scratch: Path, folder: Path) -> bool:
    """A new folder appears in one step, unless another run has made it meanwhile."""
    try:
        scratch.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        return False
    return True


def _scratch_prefix(folder: Path, *, beside: bool) -> Path:
    return folder.parent / f".{folder.name}.partial-" if beside else folder / HIDDEN / "partial-"


@contextmanager
def _scratch(folder: Path, *, beside: bool) -> Iterator[Path]:
    prefix = _scratch_prefix(folder, beside=beside)
    if beside:
        prefix.parent.mkdir(parents=True, exist_ok=True)
    else:
        _make_hidden(folder)
    with _owning(scratch := prefix.with_name(prefix.name + os.urandom(6).hex())):
        scratch.mkdir()
        _make_hidden(scratch)
        yield scratch


@contextmanager
def _owning(scratch: Path) -> Iterator[None]:
    """Lock a scratch folder, and remove it afterwards. Fails at once if a live run has it."""
    lock = lock_file(path := f"{scratch}.lock", timeout=0)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            Path(path).unlink()


def _clear_abandoned(folder: Path) -> None:
    """Remove what killed runs have left. Their locks were released with them."""
    for beside in (True, False):
        prefix = _scratch_prefix(folder, beside=beside)
        for scratch in filter(Path.is_dir, prefix.parent.glob(glob.escape(prefix.name) + "*")):
            with suppress(OSError, LockError), _owning(scratch):
                pass


def _make_hidden(folder: Path) -> None:
    """Whoever may write to the folder may take its lock, and keep its record."""
    with suppress(FileExistsError):
        (folder / HIDDEN).mkdir()
        (folder / HIDDEN / "lock").touch()
        with suppress(OSError):  # not every file system has modes
            mode = folder.stat().st_mode
            (folder / HIDDEN).chmod(mode & 0o2777)
            (folder / HIDDEN / "lock").chmod(mode & 0o666)


def _lock(folder: Path) -> Any:
    """Held while a folder's files are checked or exchanged."""
    return lock_file(str(folder / HIDDEN / "lock"))


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(folder, f"{error.strerror or 'The system refused'}.") from error
