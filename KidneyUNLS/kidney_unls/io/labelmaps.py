"""Labelmaps on the series' own grid, in the format that the file's name asks for."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from .. import __version__
from ..core.arrays import Array
from ..core.errors import KidneyUNLSError
from ..core.labels import COLOURS, KEYS, NAMES, terminology
from ..core.series import Series
from .nifti import write_nifti
from .nrrd import write_nrrd
from .staging import staged

ENDINGS = (".nii.gz", ".nii", ".seq.nrrd", ".seg.nrrd", ".nrrd")
_NOTE = f"KidneyUNLS {__version__}: 1 right kidney, 2 left, 3 transplant"


def write_labelmaps(
    labels: Series, path: Path | str, *, frame: int | None = None, overwrite: bool = False
) -> list[Path]:
    """Write all frames, or one. A .seg.nrrd holds one frame, so each gets a numbered file."""
    path = Path(path)
    ending = next((ending for ending in ENDINGS if path.name.lower().endswith(ending)), None)
    if ending is None:
        raise KidneyUNLSError(f"The file's name must end in one of {', '.join(ENDINGS)}.")
    if frame is not None and not 0 <= frame < labels.frames:
        raise KidneyUNLSError(f"There is no frame {frame}; they run from 0 to {labels.frames - 1}.")
    values, times = (
        (labels.pixels, labels.times_s) if frame is None else (labels.pixels[frame], None)
    )
    files, stale = {path.name: values}, []
    if ending == ".seg.nrrd" and frame is None:
        stem = path.name[: -len(ending)]
        files = {
            f"{stem}_{n:03d}{ending}" if len(values) > 1 else path.name: one
            for n, one in enumerate(values)
        }
        # The later frames of a longer series, which may be another patient's.
        numbered = re.compile(rf"{re.escape(stem)}_\d+\.seg\.nrrd")
        near = (file.name for file in path.parent.glob("*.seg.nrrd"))
        stale = [name for name in near if numbered.fullmatch(name) and name not in files]
    with staged(
        path.parent, list(files), overwrite=overwrite, stale=stale, inputs=labels.source_files
    ) as scratch:
        for name, content in files.items():
            if ending.startswith(".nii"):
                write_nifti(scratch / name, content, labels, times, _NOTE)
            elif ending == ".seg.nrrd":
                write_nrrd(scratch / name, content, labels.affine, fields=_segment_fields(content))
            else:
                content = content[None] if ending == ".seq.nrrd" and content.ndim == 3 else content  # noqa: PLW2901
                fields = {"content": _NOTE, "DataNodeClassName": "vtkMRMLLabelMapVolumeNode"}
                write_nrrd(scratch / name, content, labels.affine, times, fields)
    return [path.with_name(name) for name in files]


def _segment_fields(labels: Array) -> dict[str, str]:
    fields = {
        "content": _NOTE,
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_SourceRepresentation": "Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for number, label in enumerate(label for label in NAMES if np.any(labels == label)):
        segment = {
            "ID": KEYS[label],
            "Name": NAMES[label],
            "Color": " ".join(f"{channel / 255:.4f}" for channel in COLOURS[label]),
            "Layer": "0",
            "LabelValue": str(label),
            "Extent": " ".join(f"0 {size - 1}" for size in labels.shape[::-1]),
            "Tags": f"TerminologyEntry:{terminology(label)}|",
        }
        fields |= {f"Segment{number}_{key}": value for key, value in segment.items()}
    return fields
