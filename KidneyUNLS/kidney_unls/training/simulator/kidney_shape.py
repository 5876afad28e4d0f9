"""A real kidney's shape, closed to the whole-kidney convention and given an inner structure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ...core.arrays import Array, Mask
from .volume import Volume

VOXEL_MM = 2.0
_CLOSING_MM = 18.0  # a ball this large bridges the hilum and leaves it gently concave
_MARGIN_MM = 12.0
_FAR_MM = 30.0
_HILUM_DROP_MM = 10.0  # the pelvis runs downwards as it leaves


@dataclass(frozen=True)
class KidneyShape:
    """Fields on a grid of `VOXEL_MM` that is aligned with the patient's axes."""

    origin: Array
    centre: Array
    pelvis: Array
    hilum: Array  # where the pelvis leaves
    volume_ml: float
    leans_right: bool  # upper poles lean towards the spine, so this tells the sides apart
    depth: Array  # mm below the whole kidney's surface; negative outside
    sinus: Array  # 1 where the source's label left the inside out
    pyramids: Array  # mm from the nearest column of cortex
    ducts: Array  # mm from the centre lines of the calyces and pelvis
    texture: Array  # the source image's relative contrast; 0 without an image
    tumour: Array | None  # mm below the surface of the source's tumour

    @classmethod
    def from_mask(
        cls, mask: Volume, rng: np.random.Generator, image: Volume | None = None
    ) -> KidneyShape:
        """`mask` is 1 in the kidney, and 2 in its tumour."""
        voxels = mask.points(mask.values)
        reach = _CLOSING_MM + 2 * VOXEL_MM
        low, high = voxels.min(axis=0) - reach, voxels.max(axis=0) + reach
        axes = [np.arange(start, stop, VOXEL_MM) for start, stop in zip(low, high, strict=True)]
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        labelled, mass = (
            ndimage.gaussian_filter(mask.holding(mask.values >= least).at(points), 0.5) > 0.5
            for least in (1, 2)
        )
        depth = _signed_depth(_close(labelled & ~mass) | labelled)

        kept = (slice(trim := int((reach - _MARGIN_MM) / VOXEL_MM), -trim),) * 3
        points, labelled, depth, mass = points[kept], labelled[kept], depth[kept].copy(), mass[kept]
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
        hilum = pelvis + 24 * outward - (0, 0, _HILUM_DROP_MM)
        return cls(
            points[0, 0, 0].copy(),
            centre,
            pelvis,
            hilum,
            (depth > 0).sum() * VOXEL_MM**3 / 1000,
            bool(np.cov(points[depth > 0].T)[0, 2] > 0),
            depth,
            ndimage.gaussian_filter(sinus.astype(np.float32), 0.6),
            _pyramids(points, depth, papillae),
            _ducts(points, pelvis, hilum, papillae),
            texture.astype(np.float32),
            _signed_depth(mass) if mass.any() else None,
        )

    @property
    def outward(self) -> Array:
        """The direction in which the hilum opens."""
        way = self.hilum - self.pelvis + (0, 0, _HILUM_DROP_MM)
        return np.asarray(way / np.linalg.norm(way))

    def moved(self, shift: Array) -> KidneyShape:
        places = ("origin", "centre", "pelvis", "hilum")
        return replace(self, **{name: getattr(self, name) + shift for name in places})

    def depth_at(self, points: Array) -> Array:
        """The depth at points (3, n), which may lie beyond the grid."""
        index = (points - self.origin[:, None].astype(np.float32)) / VOXEL_MM
        near = ((index >= 0) & (index <= np.array(self.depth.shape)[:, None] - 1)).all(axis=0)
        depth = np.full(len(near), -_FAR_MM, np.float32)
        depth[near] = ndimage.map_coordinates(self.depth, index[:, near], order=1)
        return depth

    def sample(self, field: Array, points: Array, where: Mask, elsewhere: float = 0.0) -> Array:
        """One of the fields at those of the points (3, n) that matter."""
        values = np.full(len(where), elsewhere, np.float32)
        index = (points[:, where] - self.origin[:, None]) / VOXEL_MM
        values[where] = ndimage.map_coordinates(field, index, order=1, mode="nearest")
        return values

    @cached_property
    def scattered(self) -> Array:
        """Some hundreds of points (n, 3), spread through the kidney."""
        return self.inner_points()[::53].astype(np.float32)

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
