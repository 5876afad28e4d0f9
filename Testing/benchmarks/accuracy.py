"""Accuracy on the real series: by method, after changes of geometry, and when degraded."""

import sys
from dataclasses import replace

import numpy as np
from scipy import ndimage

from kidney_unls import Series, segment
from kidney_unls.cli import main as command
from kidney_unls.evaluation.scoring import score_frames
from support import DATA, real, score

CASES = ("pisa", "volunteer3d")


def in_plane(series, reference, change):
    """Apply `change(frame, number, order)` to images and labels alike."""
    known = reference.pixels.max(axis=(2, 3)) != 255
    images = np.stack(
        [change(frame.astype(np.float32), n, 1) for n, frame in enumerate(series.pixels)]
    )
    labels = np.stack(
        [change(frame * (frame != 255), n, 0) for n, frame in enumerate(reference.pixels)]
    )
    labels[~known] = 255
    return Series(images, series.affine), Series(labels, series.affine)


def resampled_slices(frame, matrix, offset, shape, order):
    return np.stack(
        [ndimage.affine_transform(one, matrix, offset, shape, order=order) for one in frame]
    )


def thickened(series, reference, axis, times):
    """Every `times` rows (axis 1) or columns (axis 2) become one thick slice."""

    def change(frame, _, order):
        blurred = ndimage.uniform_filter1d(frame, times, axis) if order else frame
        return blurred.take(range(times // 2, frame.shape[axis], times), axis)

    stretch = np.where(np.arange(4) == 2 - axis, times, 1)
    return [
        replace(one, affine=one.affine * stretch) for one in in_plane(series, reference, change)
    ]


def variants(series, reference):
    pixel, shape = series.spacing[1], np.array(series.pixels.shape[2:])
    for label in (1, 2):
        box = ndimage.find_objects((reference.pixels == label).any(axis=(0, 1)).astype(int))[0]
        box = tuple(
            slice(max(part.start - int(20 / pixel), 0), part.stop + int(20 / pixel)) for part in box
        )
        cropped = np.where(reference.pixels == 3 - label, 0, reference.pixels)[..., *box]
        yield (
            f"cropped to kidney {label}",
            replace(series, pixels=series.pixels[..., *box]),
            replace(reference, pixels=cropped),
        )
    for degrees in (20, -45):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        turn = np.array([[cos, -sin], [sin, cos]])
        yield (
            f"tilted {abs(degrees)} degrees",
            *in_plane(
                series,
                reference,
                lambda f, _, order, m=turn: resampled_slices(
                    f, m, (shape - m @ shape) / 2, tuple(shape), order
                ),
            ),
        )
    for target_mm in (1.4, 3.0):
        ratio = target_mm / pixel
        size = tuple((shape / ratio).astype(int))
        pair = in_plane(
            series,
            reference,
            lambda f, _, order, r=ratio, s=size: resampled_slices(f, (r, r), 0, s, order),
        )
        yield (
            f"resampled to {target_mm} mm",
            *(replace(one, affine=one.affine * (ratio, ratio, 1, 1)) for one in pair),
        )
    if series.pixels.shape[1] > 1:
        for axis, plane in ((1, "axial"), (2, "sagittal")):
            yield (
                f"cut into {3 * pixel:.1f} mm {plane} slices",
                *thickened(series, reference, axis, 3),
            )
    yield (
        "intensities rescaled",
        replace(series, pixels=series.pixels * np.float32(0.013) + 5),
        reference,
    )
    for scale in (0.4, 0.7, 1.2):
        yield (
            f"body scaled by {scale}",
            *(
                replace(one, affine=one.affine * (scale, scale, scale, 1))
                for one in (series, reference)
            ),
        )
    yield (
        "15 mm of added breathing",
        *in_plane(
            series,
            reference,
            lambda f, n, order: resampled_slices(
                f, (1, 1), (np.rint(15 / pixel * np.sin(n * 0.9) ** 2), 0), tuple(shape), order
            ),
        ),
    )


def degradations(series, reference):
    """Each spoils every third frame, or all of them."""
    rng, pixel = np.random.default_rng(0), series.spacing[1]
    level = np.percentile(series.pixels, 99)
    half = series.pixels.shape[2] // 2

    def noise(frame, strength):
        coarse = ndimage.gaussian_filter(rng.normal(size=frame.shape), (0, *[1 / pixel] * 2))
        return np.abs(frame + coarse / coarse.std() * level * strength)

    spoilers = {
        "noise": lambda f: noise(f, 0.5),
        "blur": lambda f: ndimage.gaussian_filter(f, (0, *[9 / pixel] * 2)),
        "dropout": lambda f: noise(
            f * (np.abs(np.arange(2 * half) - half) > 35 / pixel)[:, None], 0.02
        ),
        "ghost": lambda f: (
            (f + np.roll(f, int(25 / pixel), 1) + np.roll(f, int(25 / pixel), 2)) / 3
        ),
    }
    for name, spoil in spoilers.items():
        for every in (3, 1):
            images = np.stack(
                [
                    spoil(f) if n % every == 0 else f
                    for n, f in enumerate(series.pixels.astype(np.float32))
                ]
            )
            yield f"{name}, every {every}", replace(series, pixels=images), reference
    yield (
        "jumps of 45 mm",
        *in_plane(series, reference, lambda f, n, _: np.roll(f, int(45 / pixel) * (n % 3 == 0), 1)),
    )


def methods():
    for case in (*CASES, "graft_ct"):
        print(case)
        command(["compare", str(DATA / "dce" / case), "--pre-contrast", "10"])


def geometry():
    for case in CASES:
        for name, series, reference in variants(*real(case)):
            labels, truth = segment(series).labels, reference.pixels
            if name.startswith("cropped"):  # the side is ignored
                labels = np.where(labels > 0, truth[truth != 255].max(), 0)
            print(f"{case}, {name}: {score(labels, reference)['dice']:.3f}", flush=True)


def flags():
    poor = caught = 0
    for case in CASES:
        series, reference = real(case)
        print(
            f"{case}, clean: {len(segment(series).evidence.doubtful_frames)} of {series.frames} flagged"
        )
        every = slice(None, None, 1 if case == "pisa" else 4)
        for name, spoilt, truth in degradations(
            *(Series(one.pixels[every], one.affine) for one in (series, reference))
        ):
            result = segment(spoilt)
            scores = list(score_frames(result.labels, truth.pixels, truth.spacing))
            frames = {s.frame for s in scores}
            bad = {n for n in frames if np.mean([s.dice for s in scores if s.frame == n]) < 0.85}
            flagged = set(result.evidence.doubtful_frames)
            poor, caught = poor + len(bad), caught + len(bad & flagged)
            print(
                f"{case}, {name}: {len(bad & flagged)} of {len(bad)} poor frames flagged; {len(flagged)} in all",
                flush=True,
            )
    print(f"Flagged {caught} of {poor} frames under Dice 0.85")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("methods", "geometry", "flags"):
        {"methods": methods, "geometry": geometry, "flags": flags}[part]()
