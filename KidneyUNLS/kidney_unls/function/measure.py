"""Measures function: one region for each tissue, carried through the kidney's motion."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array, Box, Mask, bounding_box, nested
from ..core.errors import KidneyUNLSError
from ..core.grid import WorkingGrid
from ..core.labels import KEYS, NOT_LABELLED, TRANSPLANT
from ..core.segmentation import Segmentation
from ..core.series import Series
from ..motion.compensation import align, native_shifts
from .analysis import Acquisition, analyse_curves
from .artery import find_artery
from .curves import Curves
from .measurement import Missing, or_reason
from .regions import ARTERY, CORTEX, MEDULLA, REGION_KEYS, Phases, compartments

_VOTING_FRAMES = 12
_CUT_SHARE = 0.15  # of its largest section, lying on the image's edge


@dataclass(frozen=True, eq=False)
class Function:
    frame: int  # the one that `regions` and `enhancement` lie on: the cortex at its peak
    regions: Array  # (k, j, i), with the values of REGION_KEYS
    enhancement: Array  # (k, j, i): per cent of the baseline, in the nephrographic phase
    curves: Curves
    numbers: dict[str, Any]


def measure_function(
    series: Series,
    result: Segmentation,
    *,
    regions: Array | None = None,
    frame: int | None = None,
    acquisition: Acquisition | None = None,
) -> Function:
    """`regions` (k, j, i), drawn on `frame`, overrule the automatic ones except where they are 255.

    If they hold an artery, it replaces the automatic one altogether.
    """
    result.check_belongs_to(series)
    if regions is None:
        regions = np.full(series.pixels.shape[1:], NOT_LABELLED, np.uint8)
    elif regions.shape != series.pixels.shape[1:] or frame not in range(series.frames):
        raise KidneyUNLSError("Regions must have the size of one frame, and name that frame.")
    grid = result.evidence.grid
    frames, labels = grid.upright(series.pixels), grid.upright(result.labels)
    anywhere = grid.upright(np.bitwise_or.reduce(result.labels, axis=0)) > 0
    phases = _phases(frames, labels, anywhere, series.times_s)
    if frame is None:
        frame = phases.peak if phases else 0
    found = np.zeros(series.pixels.shape[1:], np.uint8)
    enhancement = np.zeros(found.shape, np.float32)
    upright = grid.upright(found)

    samples: dict[str, list[Array]] = {}  # (frames, voxels) for each curve
    cut = set()
    for kidney in result.evidence.kidneys:
        key, first = KEYS[kidney.label], 3 * (kidney.label - 1)
        shifts = native_shifts(series, result, kidney, frame)
        box = _tight_box(anywhere, grid.enlarge([], kidney.box)[0])
        aligned = align(frames[:, *box], shifts)
        some = slice(None, None, series.frames // _VOTING_FRAMES + 1)
        whole = align(labels[some, *box] == kidney.label, shifts[some]).mean(axis=0) > 0.5
        if not whole.any():
            continue
        if _is_cut(whole, box, grid):
            cut.add(key)
        own = np.zeros(whole.shape, np.uint8)
        if phases:
            before = aligned[phases.baseline].mean(axis=0)[whole]
            rise = aligned[phases.nephrographic].mean(axis=0)[whole] - before
            grid.upright(enhancement)[box][whole] = 100 * rise / max(float(np.median(before)), 1e-9)
            own = compartments(aligned, whole, phases, grid.upright_spacing / grid.scale)
        drawn = grid.upright(regions)[box]
        own[whole & (drawn == 0)] = 0
        redrawn = whole & (drawn > 0) & (drawn < ARTERY)
        own[redrawn] = (drawn[redrawn] - 1) % 3 + 1  # whatever side the kidney had then
        upright[box][own > 0] = own[own > 0] + first
        for part in (1, 2, 3):
            samples.setdefault(REGION_KEYS[first + part], []).append(aligned[:, own == part])
        tissue = (own == CORTEX) | (own == MEDULLA)
        samples.setdefault(key, []).append(aligned[:, tissue if tissue.any() else whole])

    if (regions == ARTERY).any():
        found[regions == ARTERY] = ARTERY
    elif phases and labels[frame].any():
        vessel = find_artery(frames, _served(labels[frame]), phases, grid)
        if vessel is not None:
            upright[vessel & (grid.upright(regions) != 0)] = ARTERY
    samples["artery"] = [series.pixels[:, found == ARTERY]]  # it does not move with breathing

    joined = {name: np.hstack(parts) for name, parts in samples.items()}
    signals = {
        name: values.mean(axis=1, dtype=float) for name, values in joined.items() if values.size
    }
    curves = Curves(series.frames, series.times_s, signals)
    return Function(
        frame, found, enhancement, curves, _numbers(curves, found, cut, grid, acquisition)
    )


def _numbers(
    curves: Curves,
    regions: Array,
    cut: set[str],
    grid: WorkingGrid,
    acquisition: Acquisition | None,
) -> dict[str, Any]:
    counts = np.bincount(regions.ravel(), minlength=ARTERY)
    voxel = abs(np.linalg.det(grid.input_affine))

    def size(label: int) -> float:
        """The parenchyma in cubic millimetres."""
        if KEYS[label] in cut:
            raise Missing("The edge of the images cuts through this kidney.")
        if not (count := counts[3 * (label - 1) + CORTEX] + counts[3 * (label - 1) + MEDULLA]):
            raise Missing(
                "Without a baseline and enhancement, parenchyma cannot be told from sinus."
            )
        return float(count * voxel)

    present = [label for label, key in KEYS.items() if key in curves.signals]
    volumes: dict[str, float | Missing] = {}
    for label in present:
        try:
            flat = Missing("A single slice gives an area, not a volume.")
            volumes[KEYS[label]] = flat if grid.dimensions == 2 else size(label) / 1000
        except Missing as reason:
            volumes[KEYS[label]] = reason
    numbers = analyse_curves(curves, volumes, acquisition=acquisition)
    if grid.dimensions == 2:
        for label in present:
            area = or_reason(lambda: size(label) / grid.upright_spacing[0] / 100)  # noqa: B023
            numbers["kidneys"][KEYS[label]] = {
                "parenchyma_cm2": area,
                **numbers["kidneys"][KEYS[label]],
            }
    return numbers


def _phases(frames: Array, labels: Array, anywhere: Mask, times: Array | None) -> Phases | None:
    """From the mean within each frame's own outlines, which is good enough to pick frames by."""
    if not anywhere.any():
        return None
    box = bounding_box(anywhere)
    inside = labels[:, *box] > 0
    totals = frames[:, *box].sum(axis=(1, 2, 3), where=inside, dtype=float)
    counts = inside.sum(axis=(1, 2, 3))
    shown = np.flatnonzero(counts)
    return Phases.of(np.interp(np.arange(len(frames)), shown, totals[shown] / counts[shown]), times)


def _tight_box(anywhere: Mask, room: Box) -> Box:
    return nested(room, bounding_box(anywhere[room], 2)) if anywhere[room].any() else room


def _served(labels: Array) -> Mask:
    """The kidneys whose artery is wanted: the graft, if there is one."""
    return np.asarray(labels == TRANSPLANT if (labels == TRANSPLANT).any() else labels > 0)


def _is_cut(kidney: Mask, box: Box, grid: WorkingGrid) -> bool:
    for axis in range(3 - grid.dimensions, 3):
        sections = kidney.sum(axis=tuple({0, 1, 2} - {axis}))
        edges = [
            sections[0] * (box[axis].start == 0),
            sections[-1] * (box[axis].stop == grid.upright_shape[axis]),
        ]
        if max(edges) > _CUT_SHARE * sections.max():
            return True
    return False
