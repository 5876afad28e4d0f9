"""Whether a NIfTI or NRRD file's geometry says how the patient lies."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array
from ..core.series import check_affine, voxel_spacing

MILLIMETRES = {"meter": 1000.0, "m": 1000.0, "cm": 10.0, "micron": 0.001, "um": 0.001}
REMEDY = (
    "Give the DICOM files, or convert them again with dcm2niix. If a script wrote this file, "
    "have it copy the geometry of the image that it read."
)
NO_ORIENTATION = f"It does not say how the patient lies, so right and left cannot be told. {REMEDY}"
_PLACEHOLDER = (
    "Its geometry is a placeholder, such as an identity affine, so right and left cannot be "
    f"told and sizes would be wrong. {REMEDY}"
)


def doubt_about(affine: Array) -> str | None:
    """A message, if this is what libraries write for an array that has lost its geometry.

    Those grids start at the origin and run along the axes. Either their voxels are 1 mm cubes, or
    only the spacing was filled in and the rows run to the patient's right, as no scanner's do.
    """
    check_affine(affine)
    steps = affine[:3, :3]
    if not np.allclose(affine[:3, 3], 0) or np.count_nonzero(steps.round(6)) != 3:
        return None
    is_placeholder = np.allclose(voxel_spacing(affine), 1) or (np.diag(steps) > 0).all()
    return _PLACEHOLDER if is_placeholder else None
