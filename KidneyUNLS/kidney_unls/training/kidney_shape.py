"""A real kidney's shape, closed to the whole-kidney convention and given an inner structure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..core.arrays import Array, Mask
from .volume import Volume

VOXEL_MM = 2.0
_CLOSING_MM = 18.0  # a ball this large bridges the hilum and leaves it gently concave
_MARGIN_MM = 12.0
_FAR_MM = 30.0


@dataclass(frozen=True)
class KidneyShape:
    """Fields on a grid of `VOXEL_MM` that is aligned with the patient's axes."""

    origin: Array
    centre: Array
    hilum: Array  # where the pelvis leaves
    volume_ml: float
    leans_right: bool  # upper poles lean towards the spine, so this tells the sides apart
    depth: Array  # mm below the whole kidney's surface; negative outside
    sinus: Array  # 1 where the source's label left the inside out
    pyramids: Array  # mm from the nearest column of cortex
    ducts: Array  # mm from the centre lines of the calyces and pelvis
    texture: Array  # the source image's relative contrast; 0 without an image

    @classmethod
    def from_mask(
        cls, mask: Volume, rng: np.random.Generator, image: Volume | None = None
    ) -> KidneyShape:
        voxels = mask.points(mask.values)
        reach = _CLOSING_MM + 2 * VOXEL_MM
        low, high = voxels.min(axis=0) - reach, voxels.max(axis=0) + reach
        axes = [np.arange(start, stop, VOXEL_MM) for start, stop in zip(low, high, strict=True)]
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        labelled = ndimage.gaussian_filter(mask.at(points), 0.5) > 0.5
        depth = _signed_depth(_close(labelled))

        kept = (slice(trim := int((reach - _MARGIN_MM) / VOXEL_MM), -trim),) * 3
        points, labelled, depth = points[kept], labelled[kept], depth[kept]
        sinus = ndimage.binary_opening((depth > -VOXEL_MM) & ~labelled) & (depth > 0)
        texture = np.zeros_like(depth)
        if image is not None:
            grey = image.at(points)
            texture = np.where(depth > 3, grey / np.median(grey[labelled]) - 1, 0)
        centre = points[depth > 0].mean(axis=0)
        hollow = points[sinus & (depth > 2)]
        pelvis = hollow.mean(axis=0) if len(hollow) > 50 else centre + rng.normal(0, 3, 3)
        papillae = _papillae(points, depth, pelvis, rng)
        outward = (pelvis - centre) / max(float(np.linalg.norm(pelvis - centre)), 1e-3)
        hilum = pelvis + 24 * outward - (0, 0, 10)
        return cls(
            points[0, 0, 0].copy(),
            centre,
            hilum,
            (depth > 0).sum() * VOXEL_MM**3 / 1000,
            bool(np.cov(points[depth > 0].T)[0, 2] > 0),
            depth,
            ndimage.gaussian_filter(sinus.astype(np.float32), 0.6),
            _pyramids(points, depth, papillae),
            _ducts(points, pelvis, hilum, papillae),
            texture.astype(np.float32),
        )

    def sample(self, points: Array, *fields: Array) -> tuple[Mask, list[Array]]:
        """Which of the points (..., 3) fall on the grid, and each field's values at those."""
        index = (points - self.origin) / VOXEL_MM
        near = ((index >= 0) & (index <= np.array(self.depth.shape) - 1)).all(axis=-1)
        where = index[near].T
        return near, [ndimage.map_coordinates(field, where, order=1) for field in fields]

    def inner_points(self) -> Array:
        return np.asarray(np.argwhere(self.depth > 0) * VOXEL_MM + self.origin)


def _close(mask: Mask) -> Mask:
    grown = ndimage.distance_transform_edt(~mask, VOXEL_MM) <= _CLOSING_MM
    return mask | np.asarray(ndimage.distance_transform_edt(grown, VOXEL_MM) > _CLOSING_MM)


def _signed_depth(mask: Mask) -> Array:
    inside = ndimage.distance_transform_edt(mask, VOXEL_MM) - VOXEL_MM / 2
    outside = ndimage.distance_transform_edt(~mask, VOXEL_MM) - VOXEL_MM / 2
    return np.asarray(ndimage.gaussian_filter(np.where(mask, inside, -outside), 0.8), np.float32)


def _papillae(points: Array, depth: Array, pelvis: Array, rng: np.random.Generator) -> Array:
    """Evenly spread points in the medulla, one for each pyramid."""
    layer = points[np.abs(depth - 0.5 * min(depth.max(), 20)) < 1.5]
    gap_mm = rng.uniform(13, 20)
    chosen = [pelvis]
    for point in rng.permutation(layer)[:400]:
        if np.linalg.norm(chosen - point, axis=1).min() > gap_mm:
            chosen.append(point)
    return np.array(chosen)


def _pyramids(points: Array, depth: Array, papillae: Array) -> Array:
    """Columns of cortex lie where two papillae are equally near."""
    field = np.zeros_like(depth)
    nearest, _ = KDTree(papillae).query(points[depth > 0], k=2)
    field[depth > 0] = np.minimum((nearest[:, 1] - nearest[:, 0]) / 2, _FAR_MM)
    return field


def _ducts(points: Array, pelvis: Array, hilum: Array, papillae: Array) -> Array:
    ends = np.vstack([pelvis + 0.65 * (papillae - pelvis), hilum])
    lines = np.linspace(pelvis, ends, 24).reshape(-1, 3)
    on_line = np.zeros(points.shape[:3], bool)
    index = np.rint((lines - points[0, 0, 0]) / VOXEL_MM).astype(int)
    on_line[tuple(np.clip(index, 0, np.array(on_line.shape) - 1).T)] = True
    calyces = ndimage.distance_transform_edt(~on_line, VOXEL_MM)
    to_pelvis = np.linalg.norm(points - (0.8 * pelvis + 0.2 * hilum), axis=-1)
    return np.asarray(np.minimum(calyces, to_pelvis - 3), np.float32)
