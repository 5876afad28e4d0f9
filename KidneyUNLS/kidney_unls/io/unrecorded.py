"""Knows our own files by their content, where no record lists them.

Format 1 kept no record, and a copy of a folder may have left the hidden record behind.
"""

from __future__ import annotations

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

# What each kind of file says of itself, near its start.
_MARKS = {
    ".html": (b"<title>KidneyUNLS ",),
    ".csv": (b"study,status,message,frames,doubtful_frames,", b",version,model,method\r\n"),
    ".nii": (b"KidneyUNLS ", b": 1 right kidney, 2 left, 3 transplant"),
    ".nrrd": (b"KidneyUNLS ", b": 1 right kidney, 2 left, 3 transplant"),
}
_HEAD_BYTES = 4096  # the longest header, the cohort table's, is under a third of that
_NIFTI = (b"n+1\0",)
# Format 1 wrote each folder in one go, and last the file that stands for it: by that file's name,
# the keys that it has, and the others with their marks.
_SETS: dict[str, tuple[set[str], dict[str, tuple[bytes, ...]]]] = {
    "summary.json": (
        {"format_version", "notice", "doubtful_frames"},
        {
            "labels.nii.gz": _MARKS[".nii"],
            "outlines.png": (b"\x89PNG",),
            "curves.csv": (b",artery,right,left",),
            "compartments.nii.gz": _NIFTI,
            "enhancement.nii.gz": _NIFTI,
            "motion_corrected.nii.gz": _NIFTI,
            "probability.nii.gz": _NIFTI,
            "input_series.nii.gz": _NIFTI,
            "dicom_seg/frame_*.dcm": (b"DICM", b"KidneyUNLS"),
        },
    ),
    "model.json": (
        {"format_version", "name", "recipe"},
        dict.fromkeys(
            ("network.onnx", "network.weights.h5", "prior.npz", "MODEL_CARD.md", "loss.svg"), ()
        ),
    ),
}
_COPYING_S = 10  # a copy of a folder dates its files in any order, but about this close together


def is_recognised(folder: Path, name: str, digest: str) -> bool:
    """Whether the file is one that KidneyUNLS wrote, as far as can be told unchanged."""
    path = folder / name
    for last, (keys, members) in _SETS.items():
        manifest = _json(folder / last)
        if not keys <= set(manifest):
            continue
        if name == last:
            return True
        if name in manifest.get("files", ()):
            return bool(manifest["files"][name] == digest)
        marks = next((members[key] for key in members if Path(name).match(key)), None)
        if marks is not None and manifest["format_version"] == 1:
            changed = path.stat().st_mtime > (folder / last).stat().st_mtime + _COPYING_S
            return not changed and _bears(path, marks)
    kind = Path(name.lower().removesuffix(".gz")).suffix
    return kind in _MARKS and _bears(path, _MARKS[kind])


def is_page(path: Path) -> bool:
    return _bears(path, _MARKS[".html"])


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _bears(path: Path, marks: tuple[bytes, ...]) -> bool:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
    except (OSError, EOFError, zlib.error):
        return False
    return all(mark in head for mark in marks)
