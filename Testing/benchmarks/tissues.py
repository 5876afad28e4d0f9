"""Non-enhancing tissue and repeatability, from the images to the numbers with no manual input."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy import ndimage

from kidney_unls import measure_function, segment
from kidney_unls.core.labels import KEYS
from support import phantom, real

UNENHANCED = 9  # frames, in both real series
DEAD = 4  # in a phantom's tissues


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
        tissues = truth.tissues[truth.labels[0] == label]
        share = 100 * (tissues == DEAD).sum() / np.isin(tissues, (1, 2, DEAD)).sum()
        found = measured(truth.series)[KEYS[label]]["nonenhancing_percent"]
        print(f"Simulated {KEYS[label]}, {slices} slices: {found:.0f} for {share:.0f}", flush=True)


def two_exams():
    """The odd and the even frames, if the step is 3 s."""
    series = real("volunteer3d")[0].with_times(3)
    halves = [
        measured(replace(series, pixels=series.pixels[n::2], times_s=series.times_s[n::2]))
        for n in (0, 1)
    ]
    for key in ("whole_ml", "parenchyma_ml", "length_mm"):
        values = np.array([[half[side][key] for half in halves] for side in halves[0]])
        print(key, "differs by", np.round(100 * np.ptp(values, 1) / values.mean(1), 1), "%")


if __name__ == "__main__":
    real_dead_poles()
    simulated_dead_poles()
    two_exams()
