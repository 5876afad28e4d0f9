"""Loads the training data as bodies, scans and kidney shapes, split by subject."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage
from tqdm import tqdm

from ...core.parallel import CORES
from .bodies import Body, Scan, body_from_ct, body_from_labels
from .kidney_shape import KidneyShape
from .volume import Volume

HELD_OUT_CT = ("05", "12", "21", "26")
HELD_OUT_MR = "S05"
HELD_OUT_SHAPE_EVERY = 10
_ORDINARY_ML, _WITH_TUMOUR_ML = (70, 330), (90, 900)
_WIDEST_MM = 150.0  # from right to left; wider is a horseshoe


@dataclass(frozen=True)
class Anatomy:
    bodies: list[Body] = field(default_factory=list)
    mr_scans: list[Scan] = field(default_factory=list)
    shapes: list[KidneyShape] = field(default_factory=list)
    shapes_with_tumour: list[KidneyShape] = field(default_factory=list)


def load_anatomy(folder: Path, seed: int, *, held_out: bool = False) -> Anatomy:
    """The subjects to train on, or those held out."""
    cts = [p for p in sorted(folder.glob("ct_btcv/*")) if (p.name in HELD_OUT_CT) == held_out]
    label_maps = [] if held_out else sorted(folder.glob("labels_totalsegmentator/*.nii.gz"))
    visits = [*sorted(folder.glob("mr_nottingham/*")), folder / "mr_ibeat"]
    visits = [path for path in visits if path.name.startswith(HELD_OUT_MR) == held_out]
    cases = enumerate(sorted(folder.glob("shapes_kits19/*")))
    kits = [path for number, path in cases if (number % HELD_OUT_SHAPE_EVERY == 0) == held_out]
    with ProcessPoolExecutor(CORES) as pool:

        def each[Loaded](
            load: Callable[[Path, np.random.Generator], Loaded], paths: list[Path]
        ) -> list[Loaded]:
            seeded = (np.random.default_rng([seed, n]) for n in range(len(paths)))
            return list(tqdm(pool.map(load, paths, seeded), "Loading", len(paths), disable=None))

        bodies = each(body_from_ct, cts) + each(body_from_labels, label_maps)
        scans = [scan for visit in each(load_mr, visits) for scan in visit]
        shapes = [form for case in each(load_shapes, kits) for form in case]
    ordinary = [form for form in shapes if form.tumour is None]
    return Anatomy(bodies, scans, ordinary, [one for one in shapes if one.tumour is not None])


def load_mr(folder: Path, rng: np.random.Generator) -> list[Scan]:
    labels = Volume.load(folder / "kidneys.nii.gz")
    parts = _parts(labels.holding(labels.values > 0))
    kidneys = [KidneyShape.from_mask(part, rng) for part in parts]
    kidneys.sort(key=lambda kidney: -kidney.centre[0])
    scans = []
    for contrast in ("T1W", "MPRAGE", "T2W", "water", "in_phase", "out_phase"):
        if (path := folder / f"{contrast}.nii.gz").exists():
            image, t2 = Volume.load(path), contrast == "T2W"
            snapped = [_snap_to_edges(kidney, image) for kidney in kidneys]
            kidney_grey = float(np.median(image.at(snapped[0].scattered)))
            scans.append(Scan(image, snapped, kidney_grey / (3.5 if t2 else 1), t2))
    return scans


def load_shapes(path: Path, rng: np.random.Generator) -> list[KidneyShape]:
    """The case's kidneys, with or without a tumour, unless their size is extreme."""
    shapes = []
    for part in _parts(labels := Volume.load(path)):
        least, most = _WITH_TUMOUR_ML if (part.values == 2).any() else _ORDINARY_ML
        points = part.points(part.values > 0)
        volume_ml = len(points) * labels.spacing.prod() / 1000
        if (
            least < volume_ml < most
            and np.ptp(points[:, 0]) < _WIDEST_MM
            and (part.values == 1).any()
        ):
            shapes.append(KidneyShape.from_mask(part, rng))
    return shapes


def _snap_to_edges(kidney: KidneyShape, image: Volume) -> KidneyShape:
    """Undo the change of breath-hold between the labelled scan and this one."""
    grey = np.sqrt(image.values.astype(np.float32))
    edges = image.holding(ndimage.gaussian_gradient_magnitude(grey, 1.5 / image.spacing))
    surface = replace(kidney, depth=1 - np.abs(kidney.depth)).inner_points()[::8]
    shifts = np.array(list(product(range(-4, 5), range(-4, 5, 2), range(-14, 15))))
    return kidney.moved(shifts[edges.at(surface + shifts[:, None]).mean(axis=1).argmax()])


def _parts(labels: Volume) -> list[Volume]:
    """The two largest connected parts of a label map."""
    parts, _ = ndimage.label(labels.values > 0)
    largest = np.argsort(-np.bincount(parts.ravel())[1:])[:2] + 1
    return [labels.holding(labels.values * (parts == part)) for part in largest]
