"""What NIfTI and NRRD files share: a header that is read first, and a geometry to be checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError
from ..core.series import Protocol, Series, voxel_spacing
from ..core.times import Times
from .sources import File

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
_NIFTI_ENDINGS, _NRRD_ENDINGS = (".nii", ".nii.gz"), (".nrrd", ".nhdr")
_MOST_LABELS = 16  # our compartments have 11 values; an image has far more


@dataclass(frozen=True, eq=False)
class VolumeFile:
    """A file of which only the header has been read."""

    shape: tuple[int, ...]  # (frame, k, j, i)
    affine: Array
    times: Times
    pixels: Callable[[], Array]
    protocol: Protocol = Protocol()  # noqa: RUF009  it is frozen
    simulated: bool = False
    nifti_placement: dict[str, Any] | None = None
    contradiction: str | None = None  # within the header's geometry

    def read(self, *, placed: bool) -> Series:
        """With `placed`, an image whose geometry cannot be believed is refused.

        A labelmap never is: its values say which kidney is which.
        """
        pixels = self.pixels()
        pixels = np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W"])
        doubt = _PLACEHOLDER if is_placeholder(self.affine) else self.contradiction
        if placed and doubt and len(np.unique(pixels[len(pixels) // 2])) > _MOST_LABELS:
            raise KidneyUNLSError(doubt)
        return Series(
            pixels,
            self.affine,
            *self.times,
            simulated=self.simulated,
            protocol=self.protocol,
            nifti_placement=self.nifti_placement,
        )


def is_volume_file(file: File) -> bool:
    return file.name.lower().endswith(_NIFTI_ENDINGS + _NRRD_ENDINGS)


def open_volume_file(file: File) -> VolumeFile:
    from .nifti import open_nifti
    from .nrrd import open_nrrd

    return open_nrrd(file) if file.name.lower().endswith(_NRRD_ENDINGS) else open_nifti(file)


def read_volume_file(file: File) -> Series:
    """The file as it is: its geometry is not questioned, and slices stay slices."""
    return open_volume_file(file).read(placed=False)


def is_placeholder(affine: Array) -> bool:
    """Whether this is what libraries write for an array that has lost its geometry.

    Those grids start at the origin and run along the axes. Either their voxels are 1 mm cubes, or
    only the spacing was filled in and the columns run to the patient's right, as no scanner's do.
    """
    steps = affine[:3, :3]
    if not np.allclose(affine[:3, 3], 0) or np.count_nonzero(steps.round(6)) != 3:
        return False
    return bool(np.allclose(voxel_spacing(affine), 1) or (np.diag(steps) > 0).all())
