"""The studies of a cohort, and the names of their results."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..core.errors import KidneyUNLSError, ReadError, reading
from ..core.parallel import in_threads
from ..io.layout import SUMMARY
from ..io.provenance import series_behind
from ..io.record import digest_of
from ..io.sources import files_under, is_zip, natural_order
from ..io.summary import read_summary
from ..io.volume_files import is_volume_file

_PREFIX, _DIGITS = "study-", 10  # two of 10,000 studies share a name once in 20,000 cohorts
_FORMAT_1_END_BYTES = 8192


def find_studies(
    folder: Path, output: Path | None = None, *, keep_names: bool = False
) -> dict[str, Path]:
    """Each sub-folder, volume file or zip, by the name of its results in `output`.

    Folders are often named after patients, so by default the name comes from the content.
    """
    if folder.is_file():
        raise ReadError(folder, "It is not a folder of studies.")
    with reading(folder):
        paths = [p for p in sorted(folder.iterdir(), key=natural_order) if _is_study(p, output)]
    if not paths:
        raise ReadError(folder, "It holds no sub-folder, zip, NIfTI or NRRD file.")
    if keep_names:
        return {path.name: path for path in paths}
    studies: dict[str, Path] = {}
    for path, name in zip(paths, in_threads(_name_from_content, paths), strict=True):
        while name in studies:
            name += "-copy"  # noqa: PLW2901
        studies[name] = path
    return studies if output is None else _with_earlier_names(studies, output)


def _is_study(path: Path, output: Path | None) -> bool:
    is_output = output is not None and output.resolve().is_relative_to(path.resolve())
    is_result = path.name.startswith(_PREFIX) and (path / SUMMARY).exists()
    is_visible = not path.name.startswith((".", "__MACOSX"))
    is_input = path.is_dir() or is_volume_file(path) or is_zip(path)
    return is_input and is_visible and not (is_output or is_result)


def _name_from_content(study: Path) -> str:
    return _name(study, lambda file: bytes.fromhex(digest_of(file)))


def _format_1_name(study: Path) -> str:
    """Format 1 looked only at the ends of each file, so its names are hints, to be checked."""

    def ends(file: Path) -> bytes:
        with file.open("rb") as stream:
            start = stream.read(_FORMAT_1_END_BYTES)
            stream.seek(max(file.stat().st_size - _FORMAT_1_END_BYTES, 0))
            return hashlib.sha256(start + stream.read()).digest()

    return _name(study, ends)


def _name(study: Path, digest: Callable[[Path], bytes]) -> str:
    digests = []
    with suppress(OSError):  # reading the study will say why
        for file in files_under(study) if study.is_dir() else [study]:
            with suppress(OSError):
                digests.append(digest(file))
    return _PREFIX + hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:_DIGITS]


def _with_earlier_names(studies: dict[str, Path], output: Path) -> dict[str, Path]:
    """Results that stand under a study's name of format 1 keep that name."""
    unclaimed = {path.parent.name for path in output.glob(f"{_PREFIX}*/{SUMMARY}")} - set(studies)

    def name_of(name: str, study: Path) -> str:
        if unclaimed and not (output / name).exists():
            hint = _format_1_name(study)
            for earlier in sorted(other for other in unclaimed if other.startswith(hint)):
                with suppress(KidneyUNLSError):
                    if series_behind(study, output / earlier, read_summary(output / earlier), {}):
                        unclaimed.remove(earlier)
                        return earlier
        return name

    return {name_of(name, study): study for name, study in studies.items()}
