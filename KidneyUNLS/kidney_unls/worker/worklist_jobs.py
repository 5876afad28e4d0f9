"""A worklist's studies, and the review that is kept in each one's results folder."""

from __future__ import annotations

import io
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import pipeline
from ..cohort.studies import find_studies
from ..cohort.table import read_cohort, refresh_cohort
from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, reading
from ..core.segmentation import Segmentation, Settings
from ..core.series import Series
from ..core.times import GIVEN_BY_USER
from ..editing.correction import correct
from ..io.evidence import load_evidence
from ..io.layout import EXTRAS, LABELS, REVIEW, SUMMARY
from ..io.provenance import series_behind
from ..io.staging import staged
from ..io.summary import Summary, read_summary
from ..io.volume_files import read_volume_file
from .file_jobs import read
from .jobs import Made, Workspace, pack

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Study:
    source: Path
    results: Path
    status: str  # as in the cohort's table, or "reviewed" or "new"


@dataclass(frozen=True)
class Review:
    """What a results folder does not hold of the user's work. It holds no image."""

    shown: list[int]  # checksums of the frames that it was saved with
    computed: list[int]  # and of those frames before any painting
    reviewed: list[int]
    notes: dict[str, Any] = field(default_factory=dict)
    frame: int | None = None  # on which the edits of the compartments lie
    edits: Array | None = None


def studies(workspace: Workspace, folder: Path, output: Path) -> list[Study]:
    """Flagged ones first, then those without results, the unflagged, and the reviewed."""
    workspace.progress("Listing the studies", 0)
    rows = {row["study"]: row for row in read_cohort(output)} if output.exists() else {}
    found = find_studies(folder, output, keep_names=True)
    if not found.keys() & rows.keys():
        found = find_studies(folder, output)
    statuses = {
        name: "reviewed" if row.get("reviewed") else row["status"] for name, row in rows.items()
    }
    names = [name for name in rows | found if name in found]
    listed = [Study(found[name], output / name, statuses.get(name, "new")) for name in names]
    return sorted(listed, key=lambda study: {"new": 1, "ok": 2, "reviewed": 3}.get(study.status, 0))


def series_of(workspace: Workspace, study: Study) -> Series:
    """The study's images, read as they were for its results."""
    if (summary := _summary(study)) is None:
        return read(workspace, study.source)
    workspace.progress("Reading the series", 0)
    if (series := series_behind(study.source, study.results, summary, {})) is None:
        raise KidneyUNLSError("This study's results were made from other images. Move them away.")
    return (
        series.with_times(summary["times_s"]) if summary["time_source"] == GIVEN_BY_USER else series
    )


def result_of(workspace: Workspace, study: Study, settings: Settings) -> tuple[Made, Review | None]:
    """The stored outlines, with evidence by which they can be corrected; or else new ones."""
    series, progress = workspace.series, workspace.progress
    if (summary := _summary(study)) is None:
        return pack(pipeline.segment(series, settings, progress)), None
    labels = read_volume_file(study.results / LABELS).pixels
    if (study.results / REVIEW).exists():
        stored, review = _read_review(study.results / REVIEW)
        made = pack(Segmentation(labels, load_evidence(stored)))
        if made[0].checksums == review.shown and made[0].evidence.images == series.fingerprint:
            return made, review
    used = {key: value for key, value in summary["settings"].items() if key != "model"}
    result = pipeline.segment(series, replace(settings, **used), progress)
    found, stored_labels = (
        [k.label for k in result.evidence.kidneys],
        [k["label"] for k in summary["kidneys"]],
    )
    if summary["corrected"] or found != stored_labels:
        frame = summary["function"]["frame"]
        result = correct(series, result, frame, labels[frame])
    origin = {key: summary[key] for key in ("corrected", "model_digest")} | {
        "model_name": summary["model"]
    }
    made = pack(Segmentation(labels, replace(result.evidence, **origin)))
    checksums, acquisition = made[0].checksums, summary["function"].get("acquisition", {})
    given = {
        k: v for k, v in acquisition.items() if v and k not in ("assumed", *acquisition["assumed"])
    }
    reviewed = list(range(series.frames)) if summary["reviewed"] else []
    return made, Review(checksums, checksums, reviewed, {"Acquisition": given})


def options_of(workspace: Workspace, study: Study) -> tuple[list[str], dict[str, Any] | None]:
    """The extras that the study's results hold, and the options that it was read with."""
    summary = _summary(study)
    extras = [extra for extra, name in EXTRAS.items() if (study.results / name).exists()]
    return extras, summary and summary["reading"]


def write_review(workspace: Workspace, study: Study, evidence: bytes, review: Review) -> None:
    header = vars(review) | {"format_version": FORMAT_VERSION}
    edits = header.pop("edits")
    with staged(study.results, [REVIEW], overwrite=True) as scratch:
        np.savez_compressed(
            scratch / REVIEW,
            header=json.dumps(header),
            evidence=np.frombuffer(evidence, np.uint8),
            edits=[] if edits is None else edits,
        )
    refresh_cohort(study.results.parent)


def _read_review(path: Path) -> tuple[bytes, Review]:
    with reading(path):
        arrays = np.load(io.BytesIO(path.read_bytes()))
        header, edits = json.loads(arrays["header"].item()), arrays["edits"]
        if header.pop("format_version") > FORMAT_VERSION:
            raise KidneyUNLSError("It was saved by a newer version of KidneyUNLS. Update it.")
        return arrays["evidence"].tobytes(), Review(**header, edits=edits if edits.size else None)


def _summary(study: Study) -> Summary | None:
    return read_summary(study.results) if (study.results / SUMMARY).exists() else None
