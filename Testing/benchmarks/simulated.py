"""Accuracy on simulated DCE series, made on anatomy that was held out of training."""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from kidney_unls import Series, segment
from kidney_unls.core.arrays import dice
from kidney_unls.core.grid import AXIAL, CORONAL, SAGITTAL
from kidney_unls.network.preprocessing import PIXEL_MM
from kidney_unls.training.anatomy import Tissue, load_anatomy
from kidney_unls.training.contrast import Contrast
from kidney_unls.training.kidney_painting import paint_kidney
from kidney_unls.training.painting import Canvas
from kidney_unls.training.placement import PlacedKidney, horseshoe, random_turn
from kidney_unls.training.scanner import acquire
from support import DATA, real

SIZE, FRAMES, SEEDS = 144, 24, 12
KINDS = (
    "normal",
    "transplant",
    "transplant, any tilt",
    "one kidney",
    "dilated",
    "cysts",
    "scars",
    "infarcts",
    "atrophic",
    "barely enhancing",
    "child",
    "axial",
    "sagittal",
    "no kidney",
    "tumour",
    "polycystic",
    "horseshoe",
    "arm in view",
)
VOLUMES = ("graft and both kidneys", "horseshoe", "no kidney")


def course(knots, values):
    return np.interp(np.arange(FRAMES), knots, values)


def contrasts(rng, kidney_share=1.0):
    """One passage of contrast: baseline, arterial, nephrographic and excretory frames."""
    start = next(one for one in iter(lambda: Contrast.random(rng), None) if one.uptake == 0)
    dose = rng.uniform(1.2, 3.5)
    blood = dose * course((3, 5, 8, 23), (0, 2, 0.8, 0.5))
    cortex = dose * course((4, 7, 10, 23), (0, 1, 0.85, 0.55))
    medulla = dose * course((5, 8, 14, 23), (0, 0.2, 0.9, 0.6))
    urine = dose * course((15, 20), (0, 1.5))
    for frame in range(FRAMES):
        organs = start.organs.copy()
        organs[[Tissue.SPLEEN, Tissue.PANCREAS]] += 0.7 * cortex[frame]
        organs[[Tissue.LIVER, Tissue.VEIN]] += 0.45 * medulla[frame]
        organs[Tissue.AORTA] += blood[frame]
        own = {
            name: getattr(start, name) + kidney_share * curve[frame]
            for name, curve in (("cortex", cortex), ("medulla", medulla), ("urine", urine))
        }
        yield replace(start, organs=organs, uptake=cortex[frame], **own)


def kidneys_of(kind, body, anatomy, rng):
    """The placed kidneys by label, and a point that the slice passes through."""
    middle, placed = body.scan.middle, {}
    for label, own in enumerate(body.scan.kidneys, 1):
        scale = 0.7 if kind == "atrophic" and label == 1 else 1.04
        scale *= 1.25 if kind == "polycystic" else 1
        placed[label] = PlacedKidney(own, own.centre, scale * np.eye(3), middle[0], finding=kind)
    if kind == "horseshoe":
        halves = horseshoe(body, rng)
        return dict(enumerate(halves, 1)), (halves[0].centre + halves[1].centre) / 2 + (0, 8, 0)
    if kind == "one kidney":
        del placed[rng.integers(1, 3)]
    if kind.startswith("transplant"):
        shape, site = (
            anatomy.shapes[rng.integers(len(anatomy.shapes))],
            rng.choice(body.graft_sites),
        )
        turn = random_turn(rng, 40 if "tilt" in kind else 15)
        return {3: PlacedKidney(shape, site, turn, middle[0], transplant=True)}, site
    if kind == "no kidney":
        return (
            ({}, middle)
            if rng.random() < 0.5
            else ({}, middle + np.array([0, rng.uniform(50, 90), -40]))
        )
    return placed, placed[1].centre if kind == "sagittal" else middle


def by_side(labels):
    """Fused kidneys belong to the side of the midline, which is the image's middle, that they lie on."""
    width = labels.shape[-1]
    return ((labels > 0) * np.where(np.arange(width) < width / 2, 1, 2)).astype(np.uint8)


def simulate(kind, anatomy, seed):
    """A breathing single-slice series, and its true labels."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    bodies = [body for body in anatomy.bodies if len(body.graft_sites) or "transplant" not in kind]
    body = bodies[seed % len(bodies)]
    kidneys, target = kidneys_of(kind, body, anatomy, rng)
    normal, down, across = {"axial": AXIAL, "sagittal": SAGITTAL}.get(kind, CORONAL)
    if kind != "sagittal":
        target = np.array([body.scan.middle[0] + 60 * (kind == "arm in view"), *target[1:]])
    rows, columns = (
        (np.indices((SIZE, SIZE))[..., None] - SIZE / 2)
        * PIXEL_MM
        * (1.6 if kind == "child" else 1)
    )
    points = (
        target
        + rows * down
        + columns * across
        + np.array([-1.5, 1.5])[:, None, None, None] * normal
    )

    depth = (3 if 3 in kidneys else 12) * (kind != "axial") / PIXEL_MM
    sway = np.exp(-((np.indices((SIZE, SIZE)) - SIZE / 2) ** 4).sum(axis=0) / 55**4)
    images, labels = (
        np.zeros((FRAMES, 1, SIZE, SIZE), np.float32),
        np.zeros((FRAMES, 1, SIZE, SIZE), np.uint8),
    )
    look = rng.integers(1 << 30)
    for frame, contrast in enumerate(contrasts(rng, 0.08 if kind == "barely enhancing" else 1)):
        canvas = Canvas(points, contrast, np.random.default_rng(look))  # the same patient each time
        canvas.paint_body(body)
        if kind == "arm in view":
            canvas.paint_arm(target + np.array([135, 0, 0]))
        source = np.indices((SIZE, SIZE)) - np.stack(
            [depth * np.sin(frame * 1.1) ** 4 * sway, 0 * sway]
        )
        for label, kidney in kidneys.items():
            before = canvas.labels[..., 0].mean(axis=0)
            paint_kidney(canvas, kidney)
            labels[frame, 0][
                ndimage.map_coordinates(
                    canvas.labels[..., 0].mean(axis=0) - before, source, order=1
                )
                > 0.5
            ] = label
        water, fat = (
            ndimage.map_coordinates(part.mean(axis=0), source, order=1)
            for part in (canvas.water, canvas.fat)
        )
        images[frame, 0] = np.abs(
            acquire(water, fat, np.random.default_rng(look)) + rng.normal(0, 0.04, water.shape)
        )
    affine = np.eye(4)
    affine[:3, :3] = np.column_stack([across * PIXEL_MM, down * PIXEL_MM, normal * 6])
    return Series(images, affine), by_side(labels) if kind == "horseshoe" else labels


def graft_series():
    """Contrast and breathing painted onto the real transplant CT's labelled slices."""
    ct, reference = real("graft_ct")
    for j in np.flatnonzero((reference.pixels[0] != 255).all(axis=(0, 2))):
        grey, graft = ct.pixels[0, :, j].astype(np.float32), reference.pixels[0, :, j] == 3
        rng, frames = np.random.default_rng(j), []
        inside, dense = ndimage.gaussian_filter(graft * 1.0, 0.5), np.clip((grey - 150) / 100, 0, 1)
        for contrast in contrasts(rng):
            body = np.interp(
                grey,
                (0, 4, 25, 110, 255),
                (0, contrast.fat, contrast.fat, 1, 1 + 0.3 * contrast.uptake),
            )
            kidney = np.where(
                grey < 70,
                contrast.fat,
                contrast.medulla + (contrast.cortex - contrast.medulla) * dense**2,
            )
            frames.append(ndimage.gaussian_filter(body + inside * (kidney - body), (0.4, 0.8)))
        shifts = np.rint(1.5 * np.sin(np.arange(FRAMES) * 1.1)).astype(int)
        images, labels = (
            np.stack([np.roll(one, n, 0) for one, n in zip(stack, shifts, strict=True)])[:, :, None]
            for stack in (frames, [graft * 3] * FRAMES)
        )
        yield (
            Series(np.abs(images + rng.normal(0, 0.05, images.shape)), ct.affine),
            labels.astype(np.uint8),
        )


def simulate_volume(kind, anatomy, seed):
    """A whole abdomen and pelvis in four phases, and its true labels."""
    rng = np.random.default_rng([99, seed])
    bodies = [body for body in anatomy.bodies if len(body.graft_sites)]
    body = bodies[seed % len(bodies)]
    kidneys = kidneys_of(kind, body, anatomy, rng)[0]
    if "graft" in kind:
        kidneys |= kidneys_of("transplant", body, anatomy, rng)[0]
    steps = CORONAL * np.array([[4], [PIXEL_MM], [PIXEL_MM]])
    index = np.moveaxis(np.indices((44, 160, 160)), 0, -1) - (22, 80, 80)
    points = body.scan.middle + np.array([0, 30, -90]) + index @ steps
    look, frames = rng.integers(1 << 30), []
    for contrast in list(contrasts(rng))[1::6]:
        canvas = Canvas(points, contrast, np.random.default_rng(look))
        canvas.paint_body(body)
        labels = np.zeros(points.shape[:3], np.uint8)
        for label, kidney in kidneys.items():
            paint_kidney(canvas, kidney)
            labels[(canvas.labels[..., 0] > 0.5) & (labels == 0)] = label
        frames.append(
            [
                acquire(*pair, np.random.default_rng(look))
                for pair in zip(canvas.water, canvas.fat, strict=True)
            ]
        )
    affine = np.eye(4)
    affine[:3, :3] = steps[::-1].T
    labels = by_side(labels) if kind == "horseshoe" else labels
    return Series(np.array(frames), affine), np.stack([labels] * len(frames))


def tally(counts, series, truth):
    result = segment(series)
    found = result.labels
    flagged = bool(result.evidence.doubts)
    for label in np.unique(truth[truth > 0]):
        own = truth == label
        if own[0].sum() * series.spacing.prod() / series.spacing[np.argmin(truth.shape[1:])] < 400:
            continue  # the slice only grazes it
        given = np.bincount(found[own], minlength=4)
        missed = given[0] > own.sum() / 2
        counts["kidneys"].append(1)
        counts["missed"].append(missed)
        counts["wrong label"].append(wrong := not missed and given[1:].argmax() + 1 != label)
        counts["wrong, unflagged"].append((wrong or missed) and not flagged)
        counts["dice"].append(0 if missed else dice(found == given[1:].argmax() + 1, own))
    false = sum(
        not (truth[found == label] > 0).mean() > 0.3 for label in np.unique(found[found > 0])
    )
    counts["false"].append(false)
    counts["wrong, unflagged"].append(false and not flagged)
    counts["flagged"].append(flagged)


def main(first_seed=0):
    seeds = range(first_seed, first_seed + SEEDS)
    _, held_out = load_anatomy(DATA / "train", 0)
    columns = ("kidneys", "missed", "false", "wrong label", "wrong, unflagged", "flagged")
    print("| Series | Dice | " + " | ".join(map(str.capitalize, columns)) + " |")
    sets = {kind: map(partial(simulate, kind, held_out), seeds) for kind in KINDS}
    for kind in VOLUMES:
        sets[f"volume: {kind}"] = map(partial(simulate_volume, kind, held_out), seeds)
    sets["on graft_ct"] = graft_series()
    for kind, cases in sets.items():
        counts = defaultdict(list)
        for series, truth in cases:
            tally(counts, series, truth)
        mean = f"{np.mean(counts['dice']):.3f}" if counts["dice"] else ""
        print(
            f"| {kind} | {mean} | " + " | ".join(str(sum(counts[name])) for name in columns) + " |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
