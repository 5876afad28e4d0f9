"""Loads the training data as bodies, scans and kidney shapes, split by subject."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage
from tqdm import tqdm

from ..core.arrays import Array, bounding_box
from .kidney_shape import KidneyShape
from .volume import Volume

HELD_OUT_CT = ("05", "12", "21", "26")
HELD_OUT_MR = "S05"
HELD_OUT_SHAPE_EVERY = 10
CT_FAT, CT_MUSCLE = 20, 112  # grey levels in the 8-bit window
_BTCV_KIDNEYS = (2, 3)


class Tissue(IntEnum):
    AIR = 0
    OTHER = 1
    SPLEEN = 2
    LIVER = 3
    GALLBLADDER = 4
    STOMACH = 5
    AORTA = 6
    VEIN = 7
    PANCREAS = 8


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


@dataclass(frozen=True)
class Scan:
    """A real image with its kidneys."""

    image: Volume
    kidneys: list[KidneyShape]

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
    """A CT with its kidneys taken out, ready to be rendered as MRI."""

    scan: Scan
    grey: Volume
    tissue: Volume
    typical_grey: Array  # by Tissue
    graft_sites: Array  # (n, 3) in the iliac fossae; none if the pelvis was not scanned


@dataclass(frozen=True)
class Anatomy:
    bodies: list[Body] = field(default_factory=list)
    mr_scans: list[Scan] = field(default_factory=list)
    shapes: list[KidneyShape] = field(default_factory=list)


def load_anatomy(folder: Path, seed: int) -> tuple[Anatomy, Anatomy]:
    """The subjects to train on, and those held out."""
    rng = np.random.default_rng(seed)
    split = training, held_out = Anatomy(), Anatomy()
    for subject in tqdm(sorted((folder / "ct_btcv").iterdir()), "CT"):
        split[subject.name in HELD_OUT_CT].bodies.append(load_body(subject, rng))
    for visit in tqdm([*sorted((folder / "mr_nottingham").iterdir()), folder / "mr_ibeat"], "MR"):
        split[visit.name.startswith(HELD_OUT_MR)].mr_scans.extend(_load_mr(visit, rng))
    for number, path in enumerate(tqdm(sorted((folder / "shapes_kits19").iterdir()), "Shapes")):
        split[number % HELD_OUT_SHAPE_EVERY == 0].shapes.extend(load_shapes(path, rng))
    return training, held_out


def load_body(folder: Path, rng: np.random.Generator) -> Body:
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
    typical_grey = np.full(len(Tissue), CT_MUSCLE, np.float32)
    for label, kind in _BTCV_TISSUES.items():
        if (organ := organs.values == label).any():
            typical_grey[kind] = max(float(np.median(grey[organ])), 80)
            tissue[ndimage.binary_dilation(organ) & ~air & (organs.values == 0) | organ] = kind
    for kidney in kidneys:
        _take_out(kidney, image, (grey, tissue))
    aorta = organs.points(organs.values == 8)
    bifurcation = aorta[aorta[:, 2] < aorta[:, 2].min() + 10].mean(axis=0)
    bifurcation[2] = min(bifurcation[2], np.mean([k.centre[2] for k in kidneys]) - 70)
    return Body(
        Scan(image, kidneys),
        image.holding(grey),
        image.holding(tissue),
        typical_grey,
        _graft_sites(image.holding(grey), image.holding(tissue), bifurcation, rng),
    )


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
    """Places below and beside the aortic bifurcation where a kidney meets least bone and air."""
    sites = []
    cloud = rng.uniform(-1, 1, (300, 3)) * (28, 28, 45)
    for side in (-1, 1):
        candidates = bifurcation + rng.uniform((45, -10, -105), (85, 40, -45), (60, 3)) * (
            side,
            1,
            1,
        )
        covered = candidates[:, None] + cloud
        outside = (tissue.at(covered, order=0) == Tissue.AIR).mean(axis=1)
        best = np.argsort(2 * outside + (grey.at(covered) > 215).mean(axis=1))[:15]
        sites.append(candidates[best[outside[best] < 0.08]])
    return np.concatenate(sites)


def _load_mr(folder: Path, rng: np.random.Generator) -> list[Scan]:
    labels = Volume.load(folder / "kidneys.nii.gz")
    kidneys = [KidneyShape.from_mask(part, rng) for part in _parts(labels)]
    scans = []
    for contrast in ("T1W", "MPRAGE", "T2W", "water", "in_phase", "out_phase"):
        if (path := folder / f"{contrast}.nii.gz").exists():
            image = Volume.load(path)
            scans.append(Scan(image, [_snap_to_edges(kidney, image) for kidney in kidneys]))
    return scans


def _snap_to_edges(kidney: KidneyShape, image: Volume) -> KidneyShape:
    """Undo the change of breath-hold between the labelled scan and this one."""
    grey = np.sqrt(image.values.astype(np.float32))
    edges = image.holding(ndimage.gaussian_gradient_magnitude(grey, 1.5 / image.spacing))
    surface = replace(kidney, depth=1 - np.abs(kidney.depth)).inner_points()[::4]
    shifts = np.array(list(product(range(-4, 5), range(-4, 5, 2), range(-14, 15))))
    best = shifts[edges.at(surface + shifts[:, None]).mean(axis=1).argmax()]
    return replace(
        kidney, origin=kidney.origin + best, centre=kidney.centre + best, hilum=kidney.hilum + best
    )


def load_shapes(path: Path, rng: np.random.Generator) -> list[KidneyShape]:
    """The case's kidneys of ordinary size that no tumour deforms."""
    labels = Volume.load(path)
    voxel_ml = labels.spacing.prod() / 1000
    return [
        KidneyShape.from_mask(part, rng)
        for part in _parts(labels)
        if 70 < part.values.sum() * voxel_ml < 330 and not (labels.values[part.values] == 2).any()
    ]


def _parts(labels: Volume) -> list[Volume]:
    """The two largest connected parts of a label map."""
    parts, _ = ndimage.label(labels.values > 0)
    largest = np.argsort(-np.bincount(parts.ravel())[1:])[:2] + 1
    return [labels.holding(parts == part) for part in largest]
