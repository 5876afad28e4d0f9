"""NIfTI and NRRD files from arrays indexed (frame, k, j, i) or (k, j, i)."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.series import LPS_TO_RAS


def write_nifti(
    path: Path, values: Array, affine: Array, times_s: Array | None = None, note: str = ""
) -> None:
    """NIfTI holds one time step. It is 0, for unknown, unless the frames are evenly spaced."""
    import nibabel as nib

    image = nib.Nifti1Image(values.T, affine, dtype=values.dtype)
    image.set_sform(affine, "scanner")
    image.set_qform(affine, "scanner")
    step = 0.0
    if times_s is not None and len(times_s) > 1 and np.ptp(np.diff(times_s)) < 0.01:
        step = times_s[-1] / (len(times_s) - 1)
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = step
    image.header["descrip"] = note.encode()[:79]
    image.to_filename(path)


def write_nrrd(
    path: Path,
    values: Array,
    affine: Array,
    times_s: Array | None = None,
    fields: dict[str, str] | None = None,
) -> None:
    """With frames, this is a volume sequence as Slicer writes it."""
    import nrrd

    lps = LPS_TO_RAS @ affine
    header: dict[str, Any] = {
        "space": "left-posterior-superior",
        "space directions": lps[:3, :3].T,
        "space origin": lps[:3, 3],
        "kinds": ["domain"] * 3,
        **(fields or {}),
    }
    if values.ndim == 4:
        index = range(len(values)) if times_s is None else times_s
        header |= {
            "space directions": np.vstack([lps[:3, :3].T, np.full(3, np.nan)]),
            "kinds": ["domain"] * 3 + ["list"],
            "labels": ["", "", "", "frame" if times_s is None else "time"],
            "units": ["", "", "", "" if times_s is None else "s"],
            "axis 3 index type": "numeric",
            "axis 3 index values": " ".join(f"{value:.10g}" for value in index),
        }
    nrrd.write(str(path), values, header, compression_level=1, index_order="C")
