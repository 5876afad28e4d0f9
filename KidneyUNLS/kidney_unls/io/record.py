"""Which of a folder's files KidneyUNLS wrote, and so may replace."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..core.errors import KidneyUNLSError
from .unrecorded import is_recognised

HIDDEN = ".kidney-unls"  # in each folder written to: the record, the lock and unfinished work
_RECORD = "written.json"
Record = dict[str, list[str]]  # by a file's name: its digest; two, while it is being replaced


class AlreadyExistsError(KidneyUNLSError):
    """Writing would replace earlier output, and the user has not asked for that."""

    def __init__(self, *paths: Path) -> None:
        super().__init__(*paths)
        self.path, self.paths = paths[0], paths

    def __str__(self) -> str:
        return f"{self.path} exists already. Choose another place, or overwrite it (--overwrite)."


class InTheWayError(KidneyUNLSError):
    """Writing would destroy something that is not ours. No option allows that."""

    def __init__(self, path: Path, why: str) -> None:
        super().__init__(path, why)
        self.path, self.why = path, why

    def __str__(self) -> str:
        return f"Writing would replace {self.path}, which {self.why}. Move it, or choose another place."


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def read_record(folder: Path) -> Record:
    """Without a sound record nothing counts as recorded, which errs on the safe side."""
    with suppress(OSError, ValueError):
        if isinstance(record := json.loads((folder / HIDDEN / _RECORD).read_bytes()), dict):
            return record
    return {}


def write_record(folder: Path, record: Mapping[str, list[str]]) -> None:
    """The caller holds the folder's lock."""
    (partial := folder / HIDDEN / f"{_RECORD}.new").write_text(json.dumps(record, indent=1))
    partial.replace(folder / HIDDEN / _RECORD)


def files_named(folder: Path, name: str) -> list[str]:
    """The name itself if it is a file's; those of its visible entries if it is a folder's."""
    if (folder / name).is_dir():
        entries = sorted(path.name for path in (folder / name).iterdir())
        return [f"{name.rstrip('/')}/{entry}" for entry in entries if not entry.startswith(".")]
    return [name] if (folder / name).exists() or (folder / name).is_symlink() else []


def replaced_by(
    folder: Path,
    names: Iterable[str],
    *,
    overwrite: bool,
    stale: Iterable[str] = (),
    inputs: Collection[Path] = (),
) -> Record:
    """The earlier output that writing `names` would do away with, or an error if it may not.

    A name that ends in a slash is a sub-folder of files. `stale` names belong to the same set, but
    are not written this time: they go if they are ours, and are left alone if they are not.
    """
    if folder.exists() and not folder.is_dir():
        raise InTheWayError(folder, "is a file, where a folder is needed")
    record, names = read_record(folder), dict.fromkeys(names)
    replaced: Record = {}
    for name in dict.fromkeys([*names, *stale]):
        if (folder / name).exists() and (folder / name).is_dir() != name.endswith("/"):
            if name in names:
                raise InTheWayError(
                    folder / name, "is a file" if name[-1] == "/" else "is a folder"
                )
            continue
        for file in files_named(folder, name):
            if digest := _digest_if_ours(folder, file, record):
                replaced[file] = [digest]
            elif file in record:
                raise InTheWayError(folder / file, "has been changed since KidneyUNLS wrote it")
            elif name in names:
                raise InTheWayError(folder / file, "KidneyUNLS has no record of writing")
    paths = [folder / file for file in replaced]
    if paths:
        read = {_identity(path) for path in inputs if path.exists()}
        if taken := next((path for path in paths if _identity(path) in read), None):
            raise InTheWayError(taken, "is this run's input")
        if not overwrite:
            raise AlreadyExistsError(*paths)
    return replaced


def _digest_if_ours(folder: Path, name: str, record: Record) -> str | None:
    if (path := folder / name).is_symlink() or not path.is_file():
        return None
    digest = digest_of(path)
    if name in record:
        return digest if digest in record[name] or _is_wrecked(path) else None
    return digest if is_recognised(folder, name, digest) else None


def _is_wrecked(path: Path) -> bool:
    """What a crash or a full disk leaves of a file, which holds no one's work."""
    if path.suffix == ".json":
        try:
            json.loads(path.read_bytes())
        except ValueError:
            return True
    return path.stat().st_size == 0


def _identity(path: Path) -> tuple[int, int] | Path:
    """The same for one file by any name. Some network drives do not number their files."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
