"""The files of an input: on disk, or in a zip, which is read in place and never unpacked."""

from __future__ import annotations

import errno
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from ..core.errors import KidneyUNLSError
from ..core.series import MAX_VOXELS

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_UNPACKED_BYTES = 2 * MAX_VOXELS  # the largest series, at 16 bits
_HIDDEN = (".", "__MACOSX")
_ENCRYPTED = 0x1  # among a zip member's flag bits


class Archive:
    """A zip that is opened once, when it is first needed. It can be sent to another process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._zip: ZipFile | None = None

    def __reduce__(self) -> tuple[type[Archive], tuple[Path]]:
        return Archive, (self.path,)

    def opened(self) -> ZipFile:
        from zipfile import ZipFile

        self._zip = self._zip or ZipFile(self.path)
        return self._zip

    def close(self) -> None:
        if self._zip is not None:
            self._zip.close()
        self._zip = None


@dataclass(frozen=True)
class ZipMember:
    """As much of a Path as the readers need."""

    archive: Archive
    inside: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.inside).name

    def __str__(self) -> str:
        return str(self.archive.path / self.inside.lstrip("/"))

    def with_name(self, name: str) -> ZipMember:
        return ZipMember(self.archive, str(PurePosixPath(self.inside).with_name(name)))

    def open(self, mode: str = "rb") -> IO[bytes]:
        try:
            return self.archive.opened().open(self.inside)
        except KeyError:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from None
        except NotImplementedError:
            raise KidneyUNLSError("Its zip compression is unusual. Unpack it first.") from None


type File = Path | ZipMember


def path_of(file: File) -> Path:
    """For names and messages. A member of a zip cannot be opened by it."""
    return file if isinstance(file, Path) else Path(str(file))


def size_of(file: File) -> int:
    if isinstance(file, Path):
        return file.stat().st_size
    return file.archive.opened().getinfo(file.inside).file_size


def on_disk(file: File) -> Path:
    return file if isinstance(file, Path) else file.archive.path


def files_under(folder: Path, *, nested: bool = True) -> list[Path]:
    """The visible files, with frame 2 before frame 10."""
    files = []
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(_HIDDEN)]
    for entry in sorted(visible, key=lambda entry: natural_order(entry.name)):
        if entry.is_file():
            files.append(folder / entry.name)
        elif nested and entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK):
            files += files_under(folder / entry.name)
    return files


def files_in(archive: Archive) -> list[ZipMember]:
    """The visible files of a zip. Its size is checked from its directory, before any is read."""
    members = [member for member in archive.opened().infolist() if not member.is_dir()]
    if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        raise KidneyUNLSError(
            f"It unpacks to {size / 1e9:.1f} GB; the limit for a zip is "
            f"{MAX_UNPACKED_BYTES / 1e9:g} GB. Unpack it yourself, and give the folder."
        )
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise KidneyUNLSError("It is protected by a password. Unpack it first.")
    return [
        ZipMember(archive, name)
        for name in sorted((member.filename for member in members), key=natural_order)
        if not any(part.startswith(_HIDDEN) for part in PurePosixPath(name).parts)
    ]


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def natural_order(path: File | str) -> list[tuple[str, int]]:
    return [
        (text.lower(), int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", str(path))
    ]
