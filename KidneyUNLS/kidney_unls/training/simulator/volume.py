"""A volume that can be read at any point in the patient."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from scipy import ndimage

from ...core.arrays import Array


@dataclass(frozen=True)
class Volume:
    """Values indexed (i, j, k), with the affine from those indices to RAS millimetres."""

    values: Array
    affine: Array

    @classmethod
    def load(cls, path: Path) -> Volume:
        """Read a NIfTI file, with its axes turned to run right, anterior and superior."""
        image = nib.as_closest_canonical(nib.Nifti1Image.from_filename(path))
        return cls(np.ascontiguousarray(image.dataobj), image.affine)

    @property
    def spacing(self) -> Array:
        return np.asarray(voxel_sizes(self.affine))

    def holding(self, values: Array) -> Volume:
        """Other values on the same grid."""
        return Volume(values, self.affine)

    def indices(self, points: Array) -> Array:
        """Voxel indices (3, ...) of points (..., 3)."""
        inverse = np.linalg.inv(self.affine).astype(np.float32)
        index = inverse[:3, :3] @ points.reshape(-1, 3).T + inverse[:3, 3:]
        return np.asarray(index.reshape(3, *points.shape[:-1]))

    def at(self, points: Array, order: int = 1) -> Array:
        """Values at points (..., 3); 0 outside the volume."""
        output = np.float32 if order else None
        values: Array = ndimage.map_coordinates(self.values, self.indices(points), output, order)
        return values

    def contains(self, points: Array) -> Array:
        index = np.moveaxis(self.indices(points), 0, -1)
        return np.asarray(((index >= 0) & (index < np.array(self.values.shape) - 1)).all(axis=-1))

    def points(self, mask: Array) -> Array:
        """Positions (n, 3) of the voxels in `mask`."""
        return np.asarray(apply_affine(self.affine, np.argwhere(mask)))
