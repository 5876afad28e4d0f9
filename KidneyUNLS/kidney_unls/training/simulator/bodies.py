"""Bodies to render as MRI: CTs with their kidneys taken out, and label maps without images."""

from __future__ import annotations

import json
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from ...core.arrays import Array, Mask, bounding_box
from .kidney_shape import KidneyShape
from .volume import Volume

CT_FAT, CT_WATER, CT_MUSCLE, CT_MARROW = 20, 84, 112, 215  # grey levels in the 8-bit window


class Tissue(IntEnum):
    AIR = 0
    OTHER = 1  # fat, muscle, vessels and bone, told apart by their grey
    SPLEEN = 2
    LIVER = 3
    GALLBLADDER = 4
    STOMACH = 5
    AORTA = 6
    VEIN = 7
    PANCREAS = 8
    BOWEL = 9
    BLADDER = 10
    PSOAS = 11
    SPINAL_CANAL = 12


_BTCV_KIDNEYS, _BTCV_AORTA = (2, 3), 8
_BTCV_TISSUES = {
    1: Tissue.SPLEEN,
    4: Tissue.GALLBLADDER,
    6: Tissue.LIVER,
    7: Tissue.STOMACH,
    8: Tissue.AORTA,
    9: Tissue.VEIN,
    10: Tissue.VEIN,
    11: Tissue.PANCREAS,
}
# By a part of TotalSegmentator's names. The first that matches counts; the rest are muscle.
_NAMED_TISSUES = {
    ("lung", "trachea"): Tissue.AIR,
    ("spleen",): Tissue.SPLEEN,
    ("liver",): Tissue.LIVER,
    ("gallbladder",): Tissue.GALLBLADDER,
    ("stomach",): Tissue.STOMACH,
    ("aorta", "artery", "heart"): Tissue.AORTA,
    ("vein", "vena"): Tissue.VEIN,
    ("pancreas",): Tissue.PANCREAS,
    ("colon", "bowel", "duodenum"): Tissue.BOWEL,
    ("urinary_bladder",): Tissue.BLADDER,
    ("iliopsoas",): Tissue.PSOAS,
    ("spinal_cord",): Tissue.SPINAL_CANAL,
}
_NAMED_BONES = ("vertebrae", "rib", "hip", "sacrum", "femur", "humerus", "sternum", "scapula")


@dataclass(frozen=True)
class Scan:
    """A real image with its kidneys."""

    image: Volume
    kidneys: list[KidneyShape]
    muscle: float = CT_MUSCLE  # about its grey level
    t2_weighted: bool = False

    @property
    def middle(self) -> Array:
        """The point between the kidneys."""
        return np.asarray(np.mean([kidney.centre for kidney in self.kidneys], axis=0))

    @cached_property
    def landmarks(self) -> Array:
        """Points (n, 3) all over the scan: half in any tissue, the rest in bright parts and skin."""
        sparse = self.image.values[::3, ::3, ::3]
        tissue = sparse > sparse.mean()
        skin = np.abs(ndimage.gaussian_filter(tissue * 1.0, 1.5) - 0.2) < 0.15
        parts = (tissue, tissue, sparse >= np.percentile(sparse[tissue], 90), skin)
        rng = np.random.default_rng(0)
        index = np.concatenate([rng.choice(np.argwhere(part), 500) for part in parts])
        return np.asarray(apply_affine(self.image.affine, 3 * index))


@dataclass(frozen=True)
class Body:
    """Anatomy without kidneys, and the places where they go."""

    scan: Scan
    grey: Volume
    tissue: Volume
    typical_grey: Array  # by Tissue
    bifurcation: Array  # of the aorta
    graft_sites: Array  # (n, 3) in the iliac fossae; none if the pelvis was not scanned
    has_ct: bool = True  # or its scan is only drawn from labels


def body_from_ct(folder: Path, rng: np.random.Generator) -> Body:
    image, organs = Volume.load(folder / "image.nii.gz"), Volume.load(folder / "organs.nii.gz")
    kidneys = [
        KidneyShape.from_mask(organs.holding(organs.values == label), rng, image)
        for label in _BTCV_KIDNEYS
    ]
    grey = ndimage.gaussian_filter(image.values, 0.8 / image.spacing)
    # Fat reaches the window's floor too, so air is only what is black over several voxels.
    air = ndimage.binary_opening(ndimage.maximum_filter(image.values, (3, 3, 1)) <= 1)
    air = ndimage.binary_dilation(air, np.ones((5, 3, 1))) & (grey < 60)
    tissue = np.where(air, Tissue.AIR, Tissue.OTHER).astype(np.uint8)
    aorta = organs.points(organs.values == _BTCV_AORTA)
    bifurcation = _bifurcation(aorta, kidneys)
    tissue[_cavity(image.holding(air), aorta, bifurcation) & (grey > 50)] = Tissue.BOWEL
    water = np.abs(ndimage.uniform_filter(grey, (5, 3, 3)).astype(np.int16) - CT_WATER) < 11
    water = ndimage.minimum_filter(water & (grey > 60), (7, 5, 3)) * np.uint8(255)
    water = ndimage.gaussian_filter(water, 4.5 / image.spacing, truncate=2) > 25
    tissue[water & (grey < CT_MUSCLE) & ~air] = Tissue.BLADDER  # or other fluid

    typical_grey = np.full(len(Tissue), CT_MUSCLE, np.float32)
    typical_grey[[Tissue.BLADDER, Tissue.BOWEL]] = CT_WATER, 100
    for label, kind in _BTCV_TISSUES.items():
        if (organ := organs.values == label).any():
            typical_grey[kind] = max(float(np.median(grey[organ])), 80)
            tissue[ndimage.binary_dilation(organ) & ~air & (organs.values == 0) | organ] = kind
    for kidney in kidneys:
        _take_out(kidney, image, (grey, tissue))
    volumes = image.holding(grey), image.holding(tissue)
    sites = _graft_sites(*volumes, bifurcation, rng)
    return Body(Scan(image, kidneys), *volumes, typical_grey, bifurcation, sites)


def body_from_labels(path: Path, rng: np.random.Generator) -> Body:
    """The labelled organs, packed in fat within a wall of muscle, more fat and skin."""
    names = json.loads(path.with_name("names.json").read_bytes())
    labels = Volume.load(path)

    def named(*parts: str) -> Mask:
        wanted = [int(n) for n, name in names.items() if any(part in name for part in parts)]
        return np.isin(labels.values, wanted)

    kidneys = [
        KidneyShape.from_mask(labels.holding(named(f"kidney_{side}")), rng)
        for side in ("right", "left")
    ]
    labelled = (labels.values > 0) & ~named("kidney")
    coarse = ndimage.gaussian_filter(labelled[::3, ::3, ::3] * np.float32(1), (3, 3, 6)) > 0.12
    in_plane = np.ones((3, 3, 1), bool)
    outside_mm = ndimage.distance_transform_edt(
        ~ndimage.binary_fill_holes(coarse, in_plane), 3 * labels.spacing
    )
    zoom = np.divide(labelled.shape, coarse.shape)
    outside_mm = ndimage.zoom(ndimage.gaussian_filter(outside_mm, 1), zoom, np.float32, order=1)

    wall = (outside_mm > 1) & (outside_mm < 9)
    grey = np.where(labelled | wall, CT_MUSCLE, CT_FAT).astype(np.uint8)
    bone = named(*_NAMED_BONES)
    grey[bone] = np.where(ndimage.binary_erosion(bone), CT_MARROW, 255)[bone]
    tissue = np.where(labelled | (outside_mm < 24), Tissue.OTHER, Tissue.AIR).astype(np.uint8)
    for parts, kind in reversed(_NAMED_TISSUES.items()):
        tissue[named(*parts)] = kind
    grey = ndimage.gaussian_filter(grey * (tissue != Tissue.AIR), 0.7)

    volumes = labels.holding(grey), labels.holding(tissue)
    bifurcation = _bifurcation(labels.points(named("aorta")), kidneys)
    typical_grey = np.full(len(Tissue), CT_MUSCLE, np.float32)
    sites = _graft_sites(*volumes, bifurcation, rng)
    return Body(Scan(volumes[0], kidneys), *volumes, typical_grey, bifurcation, sites, has_ct=False)


def _bifurcation(aorta: Array, kidneys: list[KidneyShape]) -> Array:
    point = aorta[aorta[:, 2] < aorta[:, 2].min() + 10].mean(axis=0)
    point[2] = min(point[2], np.mean([kidney.centre[2] for kidney in kidneys]) - 70)
    return np.asarray(point)


def _cavity(air: Volume, aorta: Array, bifurcation: Array) -> Mask:
    """Roughly where the bowel lies: in front of the aorta, and deep to the abdominal wall."""
    body = ndimage.binary_fill_holes(~air.values[::2, ::2], np.ones((3, 3, 1)))
    deep = ndimage.minimum_filter(body, (21, 15, 1), mode="constant")
    deep = deep.repeat(2, 0).repeat(2, 1)[: air.values.shape[0], : air.values.shape[1]]
    axes = zip(air.affine[:3, 3], air.values.shape, air.spacing, strict=True)
    x, y, z = np.ix_(*(origin + np.arange(count) * size for origin, count, size in axes))
    order = np.argsort(aorta[:, 2])
    level = ndimage.uniform_filter1d(aorta[order, 1], len(aorta) // 20)
    front = np.interp(z, aorta[order, 2], level) - 8 - 0.3 * np.maximum(bifurcation[2] - 50 - z, 0)
    in_pelvis = np.abs(x - bifurcation[0]) < 130 - 0.7 * np.maximum(bifurcation[2] - z, 0)
    return np.asarray(deep & (y > front) & in_pelvis)


def _take_out(kidney: KidneyShape, grid: Volume, volumes: tuple[Array, ...]) -> None:
    """Fill the kidney's place with whatever lies nearest to it."""
    bed = np.zeros(grid.values.shape, bool)
    index = np.rint(grid.indices(kidney.inner_points())).astype(int)
    bed[tuple(np.clip(index, 0, np.array(bed.shape)[:, None] - 1))] = True
    box = bounding_box(bed, 8)
    bed = ndimage.distance_transform_edt(~bed[box], grid.spacing) <= 4
    nearest = ndimage.distance_transform_edt(bed, grid.spacing, False, return_indices=True)
    for values in volumes:
        values[box] = values[box][tuple(nearest)]


def _graft_sites(
    grey: Volume, tissue: Volume, bifurcation: Array, rng: np.random.Generator
) -> Array:
    """Places below and beside the aortic bifurcation where a kidney just rests on the ilium."""
    sites = []
    cloud = rng.uniform(-1, 1, (300, 3)) * (24, 24, 40)
    for side in (-1, 1):
        offsets = rng.uniform((50, -30, -100), (100, 30, -25), (100, 3)) * (side, 1, 1)
        covered = (bifurcation + offsets)[:, None] + cloud
        kinds = tissue.at(covered, order=0)
        outside = (kinds == Tissue.AIR).mean(axis=1)
        bone = ((grey.at(covered) > 190) & (kinds == Tissue.OTHER)).mean(axis=1)
        best = np.argsort(outside + np.abs(bone - rng.uniform(0.02, 0.14, len(bone))))[:40]
        sites.append(bifurcation + offsets[best[outside[best] < 0.08]])
    return np.concatenate(sites)
