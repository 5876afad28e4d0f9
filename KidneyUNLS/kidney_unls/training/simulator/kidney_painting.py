"""Paints a kidney, healthy or diseased. Lengths are in the millimetres of its shape."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...core.labels import TRANSPLANT
from .canvas import Canvas, distance, step
from .contrast import log_uniform
from .lesions import cyst_signal, paint_cysts, paint_mass
from .placement import Finding, PlacedKidney

_REACH_MM = 115.0  # from its centre, with its lesions and ureter
_SPONGY = (Finding.MICROCYSTIC, Finding.STRIATED)


def paint_kidney(canvas: Canvas, placed: PlacedKidney, *, on_scan: bool = False) -> None:
    """Paint and label a kidney. `on_scan` it is there already, and only gains its enhancement."""
    local = placed.to_shape(canvas.points)
    reach = distance(local, placed.form.centre)
    if reach.min() > 0.7 * _REACH_MM:
        return
    part = canvas.part(near := np.flatnonzero(reach < _REACH_MM))
    scale = float(abs(np.linalg.det(placed.matrix)) ** (1 / 3))
    part.points, part.spacing = local.take(near, axis=1), canvas.spacing / scale
    part.pixel_mm /= scale
    kidney = _Kidney(part, placed)
    canvas.put_back(part, kidney.enhance() if on_scan else kidney.paint(), placed.label)


class _Kidney:
    def __init__(self, canvas: Canvas, placed: PlacedKidney) -> None:
        self.canvas, self.form, self.finding = canvas, placed.form, placed.finding
        self.rng, self.between, self.function = canvas.rng, canvas.rng.uniform, placed.function
        self.dead_beyond, self.gape_mm = placed.dead_beyond, placed.gape_mm
        self.depth = self.form.depth_at(canvas.points)
        self.inside = self.depth > -5
        self.sinus, self.pyramids = map(self._field, (self.form.sinus, self.form.pyramids))
        self.ducts = self._field(self.form.ducts, 99)
        self.fine, self.coarse = (
            canvas.noise(self.between(5, 9)),
            canvas.noise(self.between(18, 35)),
        )
        self.grafted = placed.label == TRANSPLANT  # its hilum is wider, and its pelvis fuller

        contrast, between = canvas.contrast, self.between
        self.cortex = self._enhancing(contrast.cortex, fast=1)
        # Concentrated agent can darken the medulla and the urine again.
        self.medulla = self._enhancing(
            contrast.medulla,
            fast=between(0, 0.25),
            slow=between(0.45, 1.2),
            urine=between(-0.2, 0.3),
        )
        blocked = self.finding == Finding.DILATED and self.rng.random() < 0.7
        self.urine = self._enhancing(contrast.fluid, urine=0 if blocked else between(0, 2.5))

    def enhance(self) -> Array:
        share = step(self.depth, self.canvas.pixel_mm)
        signal = self._parenchyma()
        self.canvas.signal += share * (1 - self.sinus) * (signal - self._unenhanced(signal))
        return share

    def paint(self) -> Array:
        if self._has(Finding.SCARS, 0.12):
            self.depth -= self.between(1, 4) * np.maximum(self.coarse - 0.4, 0)
        if self.finding in _SPONGY or self.rng.random() < 0.2:  # lobulated
            self.depth += self.between(0.5, 2.5) * (np.minimum(np.abs(self.coarse), 1.2) - 0.6)
        if self.gape_mm:
            self._part_lips()
        self._surroundings()
        share = self.canvas.fill(self.depth, self._parenchyma())
        if self.finding in _SPONGY:
            self._sponge()
        elif self.gape_mm:
            self._open_hilum(share)
        else:
            self._sinus(share)
            self._collecting_system()
        for lesion in (self._cysts(), self._tumour()):
            share = np.maximum(share, lesion)
        return share

    def _surroundings(self) -> None:
        canvas, between, chance = self.canvas, self.between, self.rng.random
        spared = 99 * canvas.kidneys()
        if chance() < 0.45:  # a patchy rim of perirenal fat
            rim = self.depth + between(0, 3) + between(0, 1.5) * self.coarse
            canvas.fill(np.minimum(rim, self.depth + 9) - spared, canvas.contrast.tissue(0, fat=1))
        if chance() < 0.05:  # urine, blood or lymph around it
            rim = self.depth + np.clip(between(3, 7) * (canvas.noise(50) + 0.3), -9, 10)
            canvas.fill(rim - spared, cyst_signal(canvas, 0.4))

    def _parenchyma(self) -> Array:
        between = self.between
        medulla = step(self.depth - between(2.8, 8) + 0.7 * self.fine, between(1.5, 4))
        columns = between(0.4, 3) - between(0.2, 1.2) * self.fine
        medulla *= step(self.pyramids - columns, between(1.5, 4))
        if self.form.texture.any() and self.rng.random() < 0.3:  # the CT's own pattern
            medulla = np.clip(-self._field(self.form.texture) * between(2, 5), -0.3, 1)
        signal = self.cortex + (self.medulla - self.cortex) * medulla
        signal *= 1 + between(0, 0.07) * self.fine + between(0, 0.08) * self.coarse
        if self._has(Finding.INFARCTS, 0.05):
            dead = step(self.canvas.noise(between(15, 60)) - between(0.2, 1), between(0.2, 0.8))
            dead *= step(self.depth - between(-2, 2), 2)  # the capsule keeps its supply
            signal += dead * (self.canvas.contrast.tissue(self.canvas.contrast.medulla) - signal)
        if self.dead_beyond:
            border, normal = self.dead_beyond
            beyond = normal.astype(np.float32) @ self.canvas.points - float(normal @ border)
            dead = step(beyond + between(0, 4) * self.coarse, between(1.5, 6))
            signal += dead * (self._unenhanced(signal) - signal)
        return np.asarray(np.maximum(signal, 0))

    def _sinus(self, share: Array) -> None:
        """From the hollow of the kidney out through its hilum."""
        canvas, between, form = self.canvas, self.between, self.form
        thickness = between(7, 14) if self.finding == Finding.ATROPHIC else between(14, 28)
        sinus = np.maximum(self.sinus, step(self.depth - thickness + 1.5 * self.fine, 3))
        if self.rng.random() < 0.33 + 0.2 * self.grafted:  # an open hilum
            gap = between(5, 13) - distance(canvas.points, form.pelvis, self._beyond(40))
            sinus = np.maximum(sinus, step(gap + self.fine, canvas.pixel_mm))
        elif self.rng.random() < 0.2:  # hardly any, as in a child
            sinus *= step(between(3, 7) - self.ducts, 2)
        self._fat_and_vessels(sinus, share)

    def _fat_and_vessels(self, sinus: Array, share: Array) -> None:
        canvas, between, form = self.canvas, self.between, self.form
        fat = step(self.fine + between(-1.2, 1.8), 1.5)
        stroma = self._enhancing(
            canvas.contrast.either(self.rng, (0.4, 1.2), (0.8, 3)), fast=between(0, 0.8)
        )
        canvas.cover(sinus * share, stroma + fat * (canvas.contrast.tissue(0, fat=1) - stroma))
        self.free = np.maximum(sinus, 1 - share) * (1 - canvas.kidneys())
        for _ in range(self.rng.integers(0, 4)):
            start = form.pelvis + self.rng.normal(0, 5, 3)
            end = self._beyond(between(35, 70)) + self.rng.normal(0, 12, 3)
            vessel = between(1.5, 5) - distance(canvas.points, start, end) + 0.8 * self.coarse
            blood = canvas.contrast.tissue(canvas.contrast.blood, blood=between(0.4, 1.2))
            canvas.cover(step(vessel, canvas.pixel_mm) * self.free, blood)

    def _part_lips(self) -> None:
        """The outline dips into an open hilum."""
        radius = self.gape_mm * self.between(1, 1.8)
        mouth = self._beyond(radius + self.between(0, 14))
        outside = distance(self.canvas.points, mouth, self._beyond(90)) - radius
        self.depth = -4 * np.logaddexp(-self.depth / 4, -outside / 4)

    def _open_hilum(self, share: Array) -> None:
        """A thick C of parenchyma, around a pelvis that may be brighter than anything else in view."""
        canvas, between, rng = self.canvas, self.between, self.rng
        hollow = self.gape_mm - distance(
            canvas.points, self._beyond(between(-2, 8)), self._beyond(50)
        )
        hollow = np.maximum(hollow + between(0.5, 3) * self.fine, between(-3, 4) - self.ducts)
        self._fat_and_vessels(step(hollow, between(1.5, 7)) * between(0.5, 1), share)
        bright = self._enhancing(canvas.contrast.fluid, urine=between(0.9, 2.2))
        urine = bright if rng.random() < 0.7 else self.urine
        for _ in range(rng.integers(1, 3)):
            radius = self.gape_mm * between(0.35, 0.8)
            start, end = rng.normal([self._beyond(between(*mm)) for mm in ((-2, 8), (12, 28))], 4)
            taper = between(0, 0.3) * distance(canvas.points, (start + end) / 2)
            pelvis = radius * (1.2 + 0.15 * self.coarse) - distance(canvas.points, start, end)
            canvas.fill((pelvis - taper) / between(1, 3), urine)
        canvas.fill(np.minimum(between(-2, 2) - self.ducts, self.depth - 9), urine)

    def _collecting_system(self) -> None:
        canvas, between, form = self.canvas, self.between, self.form
        dilated = self.finding == Finding.DILATED
        rim = log_uniform(self.rng, 1.5, 9) if dilated else 7
        ballooned = dilated and self.rng.random() < 0.7  # the calyces take the pyramids' place
        calibre = between(1, 6) if ballooned else between(3, 13) if dilated else between(0, 3)
        cavity = np.minimum(calibre - self.ducts + 0.5 * self.fine, self.depth - rim)
        if ballooned:
            across, deep = np.maximum(
                (self.pyramids * between(0.8, 2.5), self.depth - rim + 1), 0.01
            )
            cavity = np.maximum(cavity, across * deep / (across + deep) - between(0.7, 2))
        canvas.fill(cavity, self.urine)
        if self.rng.random() < (
            0.8 if dilated else 0.4 + 0.25 * self.grafted
        ):  # the pelvis, and the ureter from it
            radius = between(8, 28) if dilated else between(3, 11 + 4 * self.grafted)
            centre = self._beyond(between(-2, 14) + radius / 2)
            pelvis = radius - distance(canvas.points, centre, form.hilum)
            below = centre + 25 * self.form.outward + self.rng.normal((0, 0, -70), 12)
            ureter = between(0.1, 0.55) * radius - distance(canvas.points, centre, below)
            depth = np.maximum(pelvis, ureter) + 0.08 * radius * self.coarse
            free = np.maximum(self.free, step(cavity + 2, 2))
            canvas.cover(free * step(depth, canvas.pixel_mm), canvas.contrast.tissue(1, fast=0.3))
            canvas.cover(free * step(depth - between(0, 1.5), canvas.pixel_mm), self.urine)

    def _sponge(self) -> None:
        """Countless tiny cysts between thin septa, as in recessive polycystic disease."""
        canvas, between = self.canvas, self.between
        pattern: Callable[[float], Array] = canvas.noise
        if self.finding == Finding.STRIATED:  # dilated ducts run from the pelvis to the surface
            pattern = partial(canvas.rays, self.form.pelvis, 30)
        septa = np.minimum(
            np.abs(pattern(log_uniform(self.rng, 1.8, 6))) / between(0.1, 1.2),
            np.abs(canvas.noise(between(8, 25))) / between(0.01, 0.2),
        )
        cystic = np.minimum(septa, 1) * step(self.depth - between(-1, 1.5), canvas.pixel_mm)
        fluid = cyst_signal(canvas, 0.15) * np.abs(1 + between(0, 0.25) * self.fine)
        share = step(self.depth, canvas.pixel_mm)
        canvas.cover(share, self.cortex + between(0, 0.6) * (fluid - self.cortex))
        canvas.cover(share * cystic * between(0.5, 1), fluid)

    def _cysts(self) -> Array | float:
        rng, places = self.rng, self.form.scattered
        if self.finding == Finding.POLYCYSTIC:
            radius = log_uniform(rng, 3.5, 9)
            count = min(round(log_uniform(rng, 0.3, 2) * 25_000 / radius**3), 400)
            radii = np.minimum(radius * np.exp(rng.normal(0, 0.35, count)), 20)
        elif self._has(Finding.CYSTS, 0.08):
            radii = np.exp(rng.uniform(np.log(3), np.log(32), rng.integers(1, 7)))
        else:
            return 0.0
        centres = rng.choice(places, len(radii))
        centres = centres + (centres - self.form.centre) * (radii[:, None] / 100 - 0.08)
        return paint_cysts(self.canvas, centres, radii, self.cortex * self.between(0.5, 1))

    def _tumour(self) -> Array | float:
        if self.form.tumour is not None:
            return paint_mass(self.canvas, self._field(self.form.tumour, -30))
        if self.finding != Finding.TUMOUR:
            return 0.0
        radius, canvas = self.between(12, 45), self.canvas
        centre = self.rng.choice(self.form.scattered)
        depth = radius - distance(canvas.points, centre) + 0.07 * radius * self.coarse
        # The kidney is stretched around the mass, like a claw.
        claw = depth + np.maximum(self.between(2, 7) + 0.35 * np.minimum(self.depth, 0), 0)
        share = canvas.fill(np.minimum(claw, 3 - self.depth), self.cortex)
        return np.maximum(share, paint_mass(canvas, depth))

    def _has(self, finding: Finding, share_of_kidneys: float) -> bool:
        return self.rng.random() < share_of_kidneys or self.finding == finding

    def _field(self, field: Array, elsewhere: float = 0.0) -> Array:
        return self.form.sample(field, self.canvas.points, self.inside, elsewhere)

    def _beyond(self, length_mm: float) -> Array:
        """A point on the way from the pelvis out through the hilum."""
        return np.asarray(self.form.pelvis + length_mm * self.form.outward)

    def _enhancing(self, water: float, **curves: float) -> Array:
        shares = {name: self.function * share for name, share in curves.items()}
        return self.canvas.contrast.tissue(water, **shares)

    def _unenhanced(self, signal: Array) -> Array:
        return np.minimum(signal, self.canvas.contrast.tissue(self.canvas.contrast.cortex))
