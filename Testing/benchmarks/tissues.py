"""Non-enhancing tissue and repeatability, from the images to the numbers with no manual input."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy import ndimage

from kidney_unls import measure_function, segment
from kidney_unls.core.labels import KEYS
from kidney_unls.core.series import Protocol
from support import dead_percent, phantom, real

UNENHANCED = 9  # frames, in both real series


def with_dead_pole(series, result, label, end, rim_mm=0):
    """A real series in which a third of a kidney never enhances, but for a rim; and its true share.

    `end` is 1 for the upper pole, and -1 for the lower.
    """
    grid, pixels = result.evidence.grid, series.pixels.copy()
    frames, kidney = grid.upright(pixels), grid.upright(result.labels) == label
    rows = end * np.arange(kidney.shape[2])[:, None]

    def pole(frame):
        return kidney[frame] & (rows < np.percentile(end * np.nonzero(kidney[frame])[1], 33))

    for frame in range(UNENHANCED, series.frames):
        source = 1 + frame % (UNENHANCED - 1)
        now, then = (np.array(ndimage.center_of_mass(kidney[n])) for n in (frame, source))
        depth = ndimage.distance_transform_edt(kidney[frame], grid.upright_spacing)
        dead = pole(frame) & (depth > rim_mm)
        frames[frame][dead] = ndimage.shift(frames[source], now - then, order=1)[dead]
    healthy = measure_function(series, result)
    tissue = grid.upright(np.isin(healthy.regions, (3 * label - 2, 3 * label - 1)))
    return replace(series, pixels=pixels), 100 * pole(healthy.frame)[tissue].mean()


def measured(series):
    return measure_function(series, segment(series)).numbers["kidneys"]


def real_dead_poles():
    for case, rim_mm in product(("pisa", "volunteer3d"), (0, 2.5)):
        series, pairs = real(case)[0], []
        result = segment(series)
        for label, end in product((1, 2), (1, -1)):
            changed, share = with_dead_pole(series, result, label, end, rim_mm)
            found = measured(changed)[KEYS[label]]["nonenhancing_percent"]
            pairs.append(f"{found:.0f} for {share:.0f}")
        print(f"{case}, with a rim of {rim_mm} mm:", "; ".join(pairs), flush=True)


def simulated_dead_poles():
    for label, slices in product((1, 2, 3), (1, 16, 24)):
        truth = phantom(frames=40, slices=slices, graft=label == 3, infarcted=label, protocol=True)
        share = dead_percent(truth, label)
        found = measured(truth.series)[KEYS[label]]["nonenhancing_percent"]
        print(f"Simulated {KEYS[label]}, {slices} slices: {found:.0f} for {share:.0f}", flush=True)


def two_exams():
    """One series made into two. Its settings and frame step are not known, so they are typical."""
    series = real("volunteer3d")[0].with_times(3)
    series = replace(series, protocol=Protocol(flip_deg=20, tr_s=0.0024, field_strength_t=1.5))
    pixels = series.pixels.astype(np.float32)
    noise = np.random.default_rng(0).normal(0, 0.1 * pixels[:UNENHANCED].mean(), pixels.shape)
    moved = np.abs(ndimage.shift(pixels, (0, 0.5, 6.5, 0.5), order=1, mode="nearest") + noise)
    pairs = {
        "Odd against even frames": [
            replace(series, pixels=pixels[n::2], times_s=series.times_s[n::2]) for n in (0, 1)
        ],
        "Moved, with more noise": [series, replace(series, pixels=moved.astype(np.float32))],
    }
    for name, pair in pairs.items():
        first, second = map(measured, pair)
        for key in ("whole_ml", "parenchyma_ml", "length_mm", "plasma_flow_ml_100ml_min"):
            both = [(first[side][key], second[side][key]) for side in first]
            given = [one for one in both if all(isinstance(value, float) for value in one)]
            print(name, key, *(f"{np.ptp(one) / np.mean(one):.0%}" for one in given), flush=True)


if __name__ == "__main__":
    real_dead_poles()
    simulated_dead_poles()
    two_exams()
