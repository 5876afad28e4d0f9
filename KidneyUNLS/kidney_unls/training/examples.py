"""Training examples for the automatic network, from simulated patients."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array, blur
from ..core.labels import LEFT, RIGHT, TRANSPLANT
from ..motion.tracking import move
from ..network.preprocessing import PATCH, PIXEL_MM, network_inputs, normalise_phases
from .simulator.anatomy import Anatomy
from .simulator.canvas import Canvas, slices_of, step
from .simulator.contrast import ARRIVAL, EXCRETION, log_uniform
from .simulator.scanner import acquire, display
from .simulator.scenes import (
    Patient,
    View,
    paint_scene,
    random_axes,
    random_patient,
    random_target,
    view_centre,
)

Example = tuple[Array, Array]  # inputs and wanted outputs, both (rows, columns, channels)


def random_moments(rng: np.random.Generator, excretory: bool = False) -> Array:
    """Three moments of a passage: any, an early one (mostly unenhanced), and an enhanced one."""
    early = 0.0 if rng.random() < 0.8 else rng.uniform(ARRIVAL, 1)
    return np.array(
        [rng.uniform(EXCRETION if excretory else ARRIVAL, 1), early, rng.uniform(0.3, 0.9)]
    )


def automatic_examples(anatomy: Anatomy, rng: np.random.Generator) -> list[Example]:
    return examples_of(*any_scene(anatomy, rng), rng)


def any_scene(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """Any patient, in any view."""
    patient, axes = random_patient(anatomy, rng), random_axes(rng)
    # Small views are magnified, and an infant in a wide one is not.
    zoom = log_uniform(
        rng, *[(0.8, 1.25), (1.25, 2.1), (0.42, 0.8)][rng.choice(3, p=(0.62, 0.24, 0.14))]
    )
    layers_mm, pixel_mm = random_layers(rng, in_volume=rng.random() < 0.3), PIXEL_MM / zoom
    centre = view_centre(patient, random_target(patient, axes[0], rng), axes, PATCH * pixel_mm, rng)
    return patient, View(centre, axes, layers_mm, (PATCH, PATCH), pixel_mm)


def random_layers(rng: np.random.Generator, *, in_volume: bool) -> Array:
    """The faces of a slice, and in a volume those of its two neighbours."""
    layers, thinnest_mm = (4, 2.5) if in_volume else (2, 1.5)
    return (np.arange(layers) - (layers - 1) / 2) * rng.uniform(thinnest_mm, 6)


def examples_of(patient: Patient, view: View, rng: np.random.Generator) -> list[Example]:
    """Two looks at the view, at different moments and on different scanners."""
    canvas = paint_scene(patient, view, random_moments(rng, patient.excretory), rng)

    fat, *moments = slices_of(canvas, canvas.signal)
    wanted = _wanted(canvas, view)
    changes = patient.enhances and not patient.t2_weighted
    examples = []
    for moment in (0, 1 if rng.random() < 0.6 else 2):
        middle = len(fat) // 2
        water = [*moments[moment], moments[1][middle], moments[2][middle]]
        with_phases = rng.random() < (0.5 if changes else 0.1)
        used = len(water) if with_phases else len(fat)
        images = acquire(np.array(water[:used]), np.array([*fat, *[fat[middle]] * 2][:used]), rng)
        if changes and moment != 1 and not with_phases and rng.random() < 0.06:  # a subtraction
            images = acquire(np.abs(moments[moment] - 0.9 * moments[1]), 0.1 * fat, rng)
        examples.append(_framed(display(images, rng), len(fat), wanted, rng))
    return examples


def _wanted(canvas: Canvas, view: View) -> Array:
    """Shares of kidney, of transplant, and of kidney that has the midline in the higher columns."""
    across = view.axes[2, 0]
    medial = {RIGHT: step(-across, 1), LEFT: step(across, 1), TRANSPLANT: 0.5}
    wanted = np.zeros((3, *view.size), np.float32)
    for one in canvas.objects:
        if one.label:
            share = slices_of(canvas, one.share)
            kind = np.array([1, one.label == TRANSPLANT, medial[one.label]], np.float32)
            wanted += kind[:, None, None] * share[len(share) // 2]
    return wanted


def _framed(images: Array, slices: int, wanted: Array, rng: np.random.Generator) -> Example:
    """Cut to a field of view, as the network's inputs. `images` are the slices, then the phases."""
    seen, kind = [slice(0, PATCH)] * 2, rng.random()
    for axis in rng.permutation(2)[: 2 if kind < 0.1 else 1 if kind < 0.28 else 0]:
        length = int(rng.integers(28, 56) if kind > 0.2 else rng.integers(60, PATCH))
        start = int(np.clip(rng.normal(0.5, 0.3 if length > 56 else 0.15), 0, 1) * (PATCH - length))
        seen[axis] = slice(start, start + length)
    if rng.random() < 0.04:  # a slanted border, as left by rotating
        index, angle = np.indices((PATCH, PATCH)) - PATCH / 2, rng.uniform(0, 2 * np.pi)
        kept = np.tensordot((np.cos(angle), np.sin(angle)), index, 1) < rng.uniform(25, 56)
        images, wanted = images * kept, wanted * kept
    phases = None
    if len(images) > slices:  # taken at other depths of breathing, and averaged over some
        shifts = rng.normal(0, (0, 2.2, 0.5), (2, 3)) * (rng.random() < 0.6)
        phases = move(images[slices:, None], shifts)[:, 0]
        phases = normalise_phases(blur(phases, float(rng.choice([0.3, 0.6, 1.0])))[:, *seen])
    own = images[:slices, *seen]
    neighbours = own[::2][:: rng.choice((1, -1))] if slices > 1 else None
    inputs, outputs = (
        np.zeros((PATCH, PATCH, 5), np.float16),
        np.zeros((PATCH, PATCH, 3), np.float16),
    )
    inputs[*seen] = network_inputs(own[slices // 2], phases, neighbours)
    outputs[*seen] = np.moveaxis(wanted[:, *seen], 0, -1)
    return inputs, outputs
