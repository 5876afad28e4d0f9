"""What the tests and the benchmarks share."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import kidney_unls
from kidney_unls.core.arrays import dice

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"


def data(relative):
    """A path in the shared data. Without it a test is skipped, but in CI it fails."""
    if not DATA.is_dir():
        assert not os.environ.get("CI"), "CI needs ../shared/data"
        pytest.skip("../shared/data is absent")
    return DATA / relative


def series_path(case):
    return data(f"dce/{case}/{'dicom' if case == 'pisa' else 'series.nii.gz'}")


def dead_percent(truth, label):
    """Of the parenchyma of one of a phantom's kidneys."""
    tissues = truth.tissues[truth.labels[0] == label]
    return 100 * np.mean(tissues[np.isin(tissues, (1, 2, 4))] == 4)


@cache
def real(case):
    """A real series and its reference."""
    reference = kidney_unls.read_series(data(f"dce/{case}/reference.nii.gz"), third_axis="space")
    return kidney_unls.read_series(series_path(case)), reference


@cache
def phantom(**options):
    return kidney_unls.simulate_series(**{"frames": 14, "size": 144, **options})


@cache
def segmented(**options):
    return kidney_unls.segment(phantom(**options).series)


@cache
def segmented_real(case):
    return kidney_unls.segment(real(case)[0])


def score(labels, reference, pre_contrast=5):
    return kidney_unls.evaluate(replace(reference, pixels=labels), reference, pre_contrast)


def agreement(first, second):
    """The worst label's Dice."""
    return min(dice(first == label, second == label) for label in (1, 2, 3))


def circle(series, centre, radius_mm, count=24):
    """RAS points around a voxel position (k, j, i), in its k slice."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    offsets = (
        np.column_stack([0 * angles, np.sin(angles), np.cos(angles)]) * radius_mm / series.spacing
    )
    return (centre + offsets)[:, ::-1] @ series.affine[:3, :3].T + series.affine[:3, 3]


def reordered(series, order, flips):
    """The same patient, stored with the axes (k, j, i) in another order and direction."""
    pixels, steps = series.pixels, series.affine[:3, 2::-1].T.copy()
    origin = series.affine[:3, 3].copy()
    for axis in np.flatnonzero(flips):
        origin += steps[axis] * (pixels.shape[axis + 1] - 1)
        steps[axis] *= -1
        pixels = np.flip(pixels, axis + 1)
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps[list(order)][::-1], origin])
    return replace(series, pixels=pixels.transpose(0, *(axis + 1 for axis in order)), affine=affine)
