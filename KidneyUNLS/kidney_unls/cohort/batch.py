"""Runs a folder of studies, and writes the cohort's table and overview page."""

from __future__ import annotations

import csv
import hashlib
import io
from collections.abc import Collection, Iterator
from html import escape
from pathlib import Path
from typing import Any

from PIL import Image

from ..core.errors import KidneyUNLSError, ReadError
from ..core.labels import KEYS, RESEARCH_ONLY
from ..core.progress import Progress, silent, within
from ..core.segmentation import Settings
from ..function.wording import MEASURES, SPLITS
from ..io.reading import files_under, natural_order, read_series
from ..io.results import PICTURE, write_results
from ..io.staging import write_text
from ..io.summary import SUMMARY, read_summary, recorded_settings, warnings_of
from ..io.volume_files import is_volume_file
from ..network.model import load_model
from ..pipeline import segment
from ..report.html import embedded, page

TABLE, OVERVIEW = "cohort.csv", "cohort.html"
_COLUMNS = [
    "study",
    "status",
    "message",
    "frames",
    "doubtful_frames",
    *(f"{name}_{key}" for name in KEYS.values() for key in (*SPLITS, *MEASURES)),
    "version",
    "model",
    "method",
]


def find_studies(
    folder: Path, output: Path | None = None, *, keep_names: bool = False
) -> dict[str, Path]:
    """Each sub-folder or volume file, by the name of its results.

    Folders are often named after patients, so by default the name comes from the content.
    """
    if not folder.is_dir():
        raise ReadError(folder, "It is not a folder of studies.")
    studies: dict[str, Path] = {}
    for path in sorted(folder.iterdir(), key=natural_order):
        is_output = output is not None and output.resolve().is_relative_to(path.resolve())
        if (path.is_dir() or is_volume_file(path)) and not (path.name.startswith(".") or is_output):
            name = path.name if keep_names else f"study-{_fingerprint(path)}"
            while name in studies:
                name += "-copy"
            studies[name] = path
    if not studies:
        raise ReadError(folder, "It holds no sub-folder, NIfTI or NRRD file.")
    return studies


def run_batch(
    studies: dict[str, Path],
    output: Path,
    settings: Settings,
    *,
    extras: Collection[str] = (),
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Segment each study that has no result yet. Returns the table's rows."""
    wanted = {"model": load_model(settings.model).name, "settings": recorded_settings(settings)}
    done = {name for name in studies if (output / name / SUMMARY).exists() and not overwrite}
    for name in done:
        if not wanted.items() <= read_summary(output / name).items():
            raise KidneyUNLSError(
                f"{output} holds results of other settings. Choose another place, or overwrite them."
            )
    rows = []
    for number, (name, path) in enumerate(studies.items()):
        try:
            if name not in done:
                series = read_series(path)
                part = within(progress, number / len(studies), (number + 1) / len(studies))
                write_results(
                    series,
                    segment(series, settings, part),
                    output / name,
                    extras=extras,
                    overwrite=overwrite,
                )
            rows.append(_row(name, read_summary(output / name)))
        except Exception as error:  # noqa: BLE001  one study must not end the cohort
            rows.append({"study": name, "status": "failed", "message": _cause(error)})
    write_text(output / TABLE, _table(rows), overwrite=True)
    write_text(
        output / OVERVIEW,
        page("KidneyUNLS cohort", "\n".join(_overview(rows, output))),
        overwrite=True,
    )
    return rows


def _cause(error: Exception) -> str:
    if isinstance(error, ReadError):
        return error.cause
    return (
        str(error) if isinstance(error, KidneyUNLSError) else f"Unexpected {type(error).__name__}."
    )


def _fingerprint(study: Path) -> str:
    def ends(file: Path) -> bytes:
        try:
            with file.open("rb") as stream:
                start = stream.read(8192)
                stream.seek(max(file.stat().st_size - 8192, 0))
                return hashlib.sha256(start + stream.read()).digest()
        except OSError:  # reading the study will say why
            return b""

    files = files_under(study) if study.is_dir() else [study]
    return hashlib.sha256(b"".join(sorted(map(ends, files)))).hexdigest()[:10]


def _row(name: str, summary: dict[str, Any]) -> dict[str, Any]:
    function, warnings = summary["function"], warnings_of(summary)
    row = {
        "study": name,
        "status": "doubtful" if warnings else "ok" if summary["kidneys"] else "no kidney",
        "message": " ".join([summary["message"], *warnings]),
        "frames": summary["size"][3],
        "doubtful_frames": len(summary["doubtful_frames"]),
        **{key: summary[key] for key in ("version", "model", "method")},
    }
    for kidney, numbers in function["kidneys"].items():
        values = numbers | {key: function[key].get(kidney) for key in SPLITS}
        row |= {
            f"{kidney}_{key}": round(value, 3)
            for key, value in values.items()
            if isinstance(value, float)
        }
    return row


def _table(rows: list[dict[str, Any]]) -> str:
    writer = csv.DictWriter(text := io.StringIO(), _COLUMNS)
    writer.writeheader()
    for row in rows:  # a spreadsheet would run text that starts like a formula
        writer.writerow(
            {
                k: f"'{v}" if isinstance(v, str) and v[:1] in "=+-@\t\r" else v
                for k, v in row.items()
            }
        )
    return text.getvalue()


def _overview(rows: list[dict[str, Any]], output: Path) -> Iterator[str]:
    yield f"<h1>Cohort of {len(rows)} studies, doubtful first</h1><p class=warn>{RESEARCH_ONLY}</p>"
    order = ("doubtful", "failed", "no kidney", "ok")
    for row in sorted(
        rows, key=lambda row: (order.index(row["status"]), -row.get("doubtful_frames", 0))
    ):
        yield f"<h2>{escape(row['study'])}: {row['status']}</h2><p>{escape(row['message'])}</p>"
        if row["status"] != "failed" and (path := output / row["study"] / PICTURE).exists():
            with Image.open(path) as picture:
                picture.thumbnail((720, 720))
                picture.save(stream := io.BytesIO(), "JPEG", quality=80)
            yield embedded(stream.getvalue(), "jpeg", "Outlines")
