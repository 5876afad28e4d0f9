"""Training examples for the prompted network: simulated kidneys, and what a user would draw."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, blur
from ..core.contours import fill_polygon
from ..core.masks import strongest_part
from ..network.prompted import (
    CONTOUR_MARGIN,
    GUIDE_MARGIN,
    PATCH,
    Prompt,
    Window,
    prompted_inputs,
)
from .examples import Example, random_moments
from .simulator.anatomy import Anatomy
from .simulator.canvas import slices_of, smooth_noise
from .simulator.contrast import log_uniform
from .simulator.scanner import acquire, display
from .simulator.scenes import Patient, View, paint_scene, random_axes, random_patient, random_target

_CANVAS = 112
_SMALLEST = 120  # pixels of the canvas that an object must have for a user to point at it
_SQUARE = np.ones(2)


def prompted_examples(anatomy: Anatomy, rng: np.random.Generator) -> list[Example]:
    """Some prompts on one simulated slice, each at another moment and on another scanner."""
    while True:
        patient, on_kidney = random_patient(anatomy, rng), rng.random() < 0.86
        through_slices = on_kidney and rng.random() < 0.25
        view = _view(patient, rng, on_kidney=on_kidney, through_slices=through_slices)
        canvas = paint_scene(patient, view, random_moments(rng), rng)
        label = patient.kidneys[0].label if on_kidney else 0
        shares = [slices_of(canvas, one.share) for one in canvas.objects if one.label == label]
        shares = [
            share
            for share in shares
            if (share[-1] > 0.5).sum() > _SMALLEST / (1 + 5 * through_slices)
        ]
        if shares:
            break
    share = shares[rng.integers(len(shares))]
    if not on_kidney:
        inside = share[0] > 0.5
        share = share * ndimage.binary_dilation(strongest_part(inside, inside))
    wanted = np.stack([share[0], share[0] * on_kidney])
    fat, *moments = slices_of(canvas, canvas.signal)[:, 0]
    examples = []
    for water in moments:
        image = display(acquire(water, fat, rng, blurriest=2.8), rng)
        seen = [slice(0, _CANVAS)] * 2
        if rng.random() < 0.15 and not through_slices:  # the edge of the view may cut the kidney
            start, stop = int(rng.integers(40)), int(rng.integers(72, _CANVAS))
            seen[rng.integers(2)] = (slice(start, _CANVAS), slice(0, stop))[rng.integers(2)]
        if (share[-1][*seen] > 0.5).sum() < 10:
            seen = [slice(0, _CANVAS)] * 2
        own = wanted[:, *seen]
        prompt, window = (
            _from_neighbour(share[-1], rng) if through_slices else _from_user(own[0] > 0.5, rng)
        )
        inputs = prompted_inputs(image[*seen], prompt, window)
        examples.append(
            (inputs.astype(np.float16), np.moveaxis(window.cut(own), 0, -1).astype(np.float16))
        )
    return examples


def drawn_contour(mask: Mask, rng: np.random.Generator) -> Mask:
    """The inside of a polygon, an ellipse, a box or a freehand loop, drawn loosely around `mask`."""
    pixels = np.argwhere(mask)
    centre, size, style = pixels.mean(axis=0), np.sqrt(len(pixels)), rng.random()
    offsets = pixels - centre
    least, most = (0.02, rng.uniform(0.08, 0.55)) if rng.random() < 0.85 else (-0.15, 0.25)
    if style < 0.12:  # a box
        low, high = (
            centre
            + way * (way * offsets).max(axis=0)
            + way * size * rng.uniform(least, most * 0.7, 2)
            for way in (-1, 1)
        )
        return fill_polygon(
            np.array([low, (low[0], high[1]), high, (high[0], low[1])]), *mask.shape
        )
    corners = int(rng.integers(5, 14)) if style < 0.68 else 40
    angles = (
        2 * np.pi * (np.arange(corners) + rng.random() + rng.uniform(-0.2, 0.2, corners)) / corners
    )
    rays = np.column_stack([np.sin(angles), np.cos(angles)])
    margins = size * rng.uniform(least, most, corners)
    if 0.68 <= style < 0.82:  # an ellipse, along the kidney or along the image
        spread = np.cov(offsets.T) * (np.eye(2) if rng.random() < 0.4 else 1) + np.eye(2)
        reach = 2.05 / np.sqrt(np.einsum("ni,ij,nj->n", rays, np.linalg.inv(spread), rays))
        centre, margins = centre + rng.normal(0, 0.05 * size, 2), margins[:1]
    else:
        along, aside = offsets @ rays.T, np.abs(offsets @ (rays[:, ::-1] * (1, -1)).T)
        # The farthest that it reaches along each ray, or near it.
        width = size * (log_uniform(rng, 0.03, 0.3) if rng.random() < 0.65 else 9)
        reach = np.maximum(np.where(aside < width + 1, along, 0).max(axis=0), 0.15 * size)
        if corners == 40:  # freehand
            margins = ndimage.gaussian_filter1d(margins[::5].repeat(5), 2, mode="wrap")
            reach = ndimage.gaussian_filter1d(reach, 1, mode="wrap")
    return fill_polygon(centre + rays * (reach + margins)[:, None], *mask.shape)


def _view(
    patient: Patient, rng: np.random.Generator, *, on_kidney: bool, through_slices: bool
) -> View:
    """With `through_slices`, the last two layers are the next slice, nearer the kidney's middle."""
    axes, kidney = random_axes(rng), patient.kidneys[0]
    layers_mm = np.array([-0.5, 0.5]) * rng.uniform(1, 5)
    if not on_kidney:
        centre, pixel_mm = random_target(patient, axes[0], rng), rng.uniform(1.3, 2.8)
        return View(centre, axes, layers_mm, (_CANVAS, _CANVAS), pixel_mm)
    places = (kidney.scattered - kidney.centre) @ axes.T
    level = rng.choice(places[:, 0]) * (1 if rng.random() < 0.5 else 0.5)
    if through_slices:
        level = rng.uniform(-1, 1) * (np.abs(places[:, 0]).max() + 8)
        inward = -np.sign(level) if rng.random() < 0.8 else np.sign(level)
        layers_mm = (np.arange(3) - 0.5) * inward * rng.uniform(2, 7)
    section = places[np.argsort(np.abs(places[:, 0] - level))[: len(places) // 4], 1:]
    span_mm = np.ptp(places[:, 1:] if through_slices else section, axis=0).max() + 8
    centre = (
        kidney.centre + np.array([level, *(section.min(axis=0) + section.max(axis=0)) / 2]) @ axes
    )
    return View(
        centre, axes, layers_mm, (_CANVAS, _CANVAS), rng.uniform(1.6, 2.1) * span_mm / _CANVAS
    )


def _from_user(truth: Mask, rng: np.random.Generator) -> tuple[Prompt, Window]:
    kind = rng.random()
    if kind < 0.1:  # one click, with the size unknown
        click = _click(truth, rng)
        side = Window.around(truth, _SQUARE, log_uniform(rng, 1.15, 4)).step[0] * PATCH
        return Prompt(include=[click]), Window.at(np.array(click), side, _SQUARE)
    contour = drawn_contour(truth, rng) if kind < 0.85 else None
    if contour is not None and not contour.any():
        contour = truth
    guide = None
    include: list[tuple[int, int]] = []
    exclude: list[tuple[int, int]] = []
    if kind > 0.72:
        guide = _wrong_outline(truth, rng)
        errors = guide != truth
        for _ in range(rng.integers(0, 5)):
            if not (errors := errors & ndimage.binary_opening(errors)).any():
                break
            part = strongest_part(errors, errors)
            click = _click(part, rng)
            (include if truth[click] else exclude).append(click)
            errors &= ~part
        if not (include or exclude) and contour is not None:
            guide = None
    pointed = contour if contour is not None else np.asarray(guide) | (truth & bool(include))
    margin = CONTOUR_MARGIN if contour is not None else GUIDE_MARGIN
    window = Window.around(pointed, _SQUARE, margin * log_uniform(rng, 0.88, 1.14))
    return Prompt(contour=contour, guide=guide, include=include, exclude=exclude), window


def _from_neighbour(share: Array, rng: np.random.Generator) -> tuple[Prompt, Window]:
    guide = (
        _warped(share, rng.uniform(0, 1.5), rng)
        if rng.random() < 0.7
        else _wrong_outline(share > 0.5, rng)
    )
    guide = guide if guide.any() else share > 0.5
    around = Window.around(guide, _SQUARE, GUIDE_MARGIN)
    step = max(
        around.step[0] * rng.uniform(0.9, 1.1), min(rng.uniform(0.7, 1.1), 2.5 * around.step[0])
    )
    return Prompt(guide=guide), Window(around.centre + rng.normal(0, 3, 2), step * _SQUARE)


def _wrong_outline(truth: Mask, rng: np.random.Generator) -> Mask:
    """As a network or a hand might leave it: a little off, with a piece missing or added."""
    outline = _warped(truth, rng.uniform(0, 2.5), rng)
    border: Array = np.argwhere(truth & ~ndimage.binary_erosion(truth))
    for _ in range(rng.integers(0, 3)):
        away = np.indices(truth.shape) - rng.choice(border)[:, None, None]
        piece = np.hypot(*away * rng.uniform(0.7, 1.3, (2, 1, 1))) < rng.uniform(
            0.15, 0.6
        ) * np.sqrt(truth.sum())
        outline = outline & ~piece if rng.random() < 0.55 else outline | piece
    outline = blur(outline.astype(np.float32), 1.5) > 0.5
    return outline if outline.any() else truth


def _warped(share: Array, pixels: float, rng: np.random.Generator) -> Mask:
    soft = blur(share.astype(np.float32), 3.0)  # its slope at an edge is 0.13 a pixel
    wobble = smooth_noise(rng, (1, *share.shape), (1, 25, 25))[0] + rng.normal(0, 0.5)
    return np.asarray(soft > np.clip(0.47 + 0.1 * pixels * wobble, 0.06, 0.94))


def _click(region: Mask, rng: np.random.Generator) -> tuple[int, int]:
    """Somewhere well inside."""
    depth = blur(region.astype(np.float32), 3.0) * region
    places: Array = np.argwhere(depth >= rng.uniform(0.7, 1) * depth.max())
    row, column = rng.choice(places)
    return int(row), int(column)
