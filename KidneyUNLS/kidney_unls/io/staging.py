"""Writes beside the destination and renames, so that nothing half-written is ever seen."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import KidneyUNLSError


class AlreadyExistsError(KidneyUNLSError):
    """Writing would replace something, and the user has not asked for that."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} exists already. Choose another place, or overwrite it (--overwrite)."


def check_free(paths: Iterable[Path], *, overwrite: bool) -> None:
    if not overwrite and (taken := next((path for path in paths if path.exists()), None)):
        raise AlreadyExistsError(taken)


@contextmanager
def staged(folder: Path, names: list[str], *, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder. What is written there under `names` then replaces those in `folder`.

    The last name marks the set as complete: it is the first to go and the last to arrive.
    """
    check_free((folder / name for name in names), overwrite=overwrite)
    is_new = not folder.exists()
    # A fixed name, so that the next run clears what a killed one left.
    scratch = (
        folder.parent / f".{folder.name}.partial" if is_new else folder / f".{names[-1]}.partial"
    )
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield scratch
        if is_new:
            scratch.rename(folder)
            return
        (old := scratch / ".replaced").mkdir()
        for name in reversed(names):
            if (folder / name).exists() and (len(names) > 1 or (folder / name).is_dir()):
                (folder / name).rename(old / name)
        for name in names:
            if (scratch / name).exists():
                (scratch / name).replace(folder / name)
    except OSError as error:
        raise KidneyUNLSError(
            f"Cannot write to {folder}: {(error.strerror or str(error)).lower()}."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str, *, overwrite: bool) -> None:
    with staged(path.parent, [path.name], overwrite=overwrite) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8", newline="")
