"""The phantom's tissues: their shapes in millimetres, and their signals over time."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from ..core.labels import LEFT, RIGHT, TRANSPLANT

_ARRIVAL_S = 16.0
_TRANSIT_S = 110.0  # from the glomeruli to the calyces
_SIGNAL_PER_MM = 640.0  # a linear scanner
FAT = 250.0
_CENTRES_MM = {RIGHT: (74, 0, 4), LEFT: (-74, 0, 14), TRANSPLANT: (92, 0, -112)}
_INFARCT_FROM_MM = 12.0  # above the kidney's middle, which leaves a third of it beyond


class Blood:
    """The agent in the aorta (mM), and the signals of the tissues that it feeds."""

    def __init__(self, times: Array) -> None:
        self._times, self._step = times, 0.1
        self._fine = np.arange(0, times[-1] + 1, self._step)
        since = np.maximum(self._fine - _ARRIVAL_S, 0)
        bolus = 1.9 * (since / 6) ** 3 * np.exp(3 - since / 2)
        self._aorta = bolus + 0.5 * (1 - np.exp(-((since / 14) ** 2))) * np.exp(-since / 260)

    def tissue(self, baseline: float, blood_share: float, transit_s: float) -> Array:
        return self._signal(baseline, blood_share * self._spread(transit_s))

    def kidney(
        self, uptake_per_s: float, medulla_share: float, *, perfusion: float, drains: bool
    ) -> Array:
        """Cortex, medulla and urine. The filtrate passes from one to the next."""
        filtered = uptake_per_s * np.cumsum(plasma := self._spread(4)) * self._step
        passed_on, excreted = (self._delayed(filtered, delay) for delay in (20, _TRANSIT_S))
        excreted, plasma = excreted * drains, plasma * perfusion
        in_medulla = 0.15 * filtered + 1.45 * passed_on - 1.6 * excreted
        in_cortex = (filtered - excreted - medulla_share * in_medulla) / (1 - medulla_share)
        cortex, medulla = 0.4 * plasma + in_cortex, 0.1 * plasma + in_medulla
        urine = 2.2 * np.tanh(3 * excreted)
        return np.stack(
            [self._signal(*pair) for pair in ((150, cortex), (105, medulla), (55, urine))]
        )

    def _spread(self, transit_s: float) -> Array:
        response = np.exp(-self._fine / transit_s)
        return np.convolve(self._aorta, response * (1 - response[1]))[: len(self._fine)]

    def _delayed(self, curve: Array, delay_s: float) -> Array:
        return np.asarray(np.interp(self._fine - delay_s, self._fine, curve))

    def _signal(self, baseline: float, concentration: Array) -> Array:
        return np.asarray(
            baseline + _SIGNAL_PER_MM * np.interp(self._times, self._fine, concentration)
        )


class Layers:
    """Tissues painted over one another, each with its own signal over time."""

    def __init__(self) -> None:
        self._shares: list[Array] = []
        self._signals: list[Array] = []

    def paint(self, share: Array, signal: Array) -> None:
        self._shares = [under * (1 - share) for under in self._shares] + [share.astype(np.float32)]
        self._signals.append(signal.astype(np.float32))

    def shade(self, factor: Array) -> None:
        self._shares[-1] = self._shares[-1] * factor

    def at(self, frame: int) -> Array:
        return np.asarray(
            sum(s * signal[frame] for s, signal in zip(self._shares, self._signals, strict=True))
        )


def _blob(
    points: Array, centre: tuple[float, ...], radii: tuple[float, ...], tilt: float = 0
) -> Array:
    """Roughly the depth in mm inside an ellipsoid whose top leans `tilt` degrees to the right."""
    x, y, z = np.moveaxis(points - centre, -1, 0)
    cos, sin = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
    scaled = np.stack([cos * x - sin * z, y, sin * x + cos * z], axis=-1) / radii
    radius = np.linalg.norm(scaled, axis=-1) + 1e-6
    return np.asarray(
        (1 - radius) * radius / (np.linalg.norm(scaled / radii, axis=-1) + 1e-9), np.float32
    )


def _soft(depth: Array, pixel: float) -> Array:
    return np.clip(0.5 + depth / pixel, 0, 1)


def body_wall(points: Array, blood: Blood, pixel: float) -> tuple[Layers, Array]:
    """What does not move with breathing, and the share of each voxel that does."""
    x, y, z = np.moveaxis(points, -1, 0)
    inward = 158 - 13 * np.exp(-(((z + 55) / 70) ** 2)) - np.abs(x)
    muscle, fat = blood.tissue(125, 0.08, 40), blood.tissue(FAT, 0, 1)
    layers = Layers()
    layers.paint(_soft(inward, pixel), fat)
    layers.paint(_soft(inward - 14, pixel), muscle)
    layers.paint(cavity := _soft(inward - 24, pixel), 0 * fat)
    solids = []
    for side in (1, -1):
        solids.append((_blob(points, (side * 43, -4, -75), (19, 30, 125), -side * 10), muscle))
        solids.append((_blob(points, (side * 108, 0, -160), (17, 60, 62), side * 28), muscle))
        solids.append((_blob(points, (side * 122, 0, -166), (8, 60, 60), side * 28), 1.6 * muscle))
    spine = 20 + 2 * np.cos(z * 2 * np.pi / 33) - np.hypot(x, y + 6)
    solids.append((spine, 0.7 * muscle))
    solids.append(
        (np.minimum(spine - 2, np.abs((z + 16.5) % 33 - 16.5) - 4), blood.tissue(190, 0.15, 25))
    )
    aorta_y = np.interp(z, (50, 110), (26, 0))  # it lies in front of the spine, and curves back
    solids.append(
        (
            10 - np.hypot(x + np.interp(z, (50, 110), (8, 20)), y - aorta_y),
            blood.tissue(110, 1, 0.1),
        )
    )
    for depth, signal in solids:
        layers.paint(share := _soft(depth, pixel), signal)
        cavity = cavity * (1 - share)
    return layers, cavity


def paint_pelvis(wall: Layers, points: Array, blood: Blood, pixel: float) -> Array:
    """Adds the iliac arteries and the bladder, and returns their share of each voxel."""
    x, y, z = np.moveaxis(points, -1, 0)
    course = np.interp(z, (-260, -150, -50), (72, 48, 0)), np.interp(z, (-100, -50), (0, 26))
    arteries = _soft(
        np.minimum(5.5 - np.hypot(np.abs(x) - course[0], y - course[1]), -50 - z), pixel
    )
    bladder = _soft(_blob(points, (0, 0, -215), (42, 40, 34)), pixel)
    wall.paint(bladder, blood.tissue(55, 0, 1))
    wall.paint(arteries, blood.tissue(110, 1, 0.1))
    return np.asarray(np.maximum(arteries, bladder))


def abdominal_organs(points: Array, blood: Blood, pixel: float, rng: np.random.Generator) -> Layers:
    def grain(size_mm: float, strength: float) -> Array:
        noise = ndimage.gaussian_filter(
            rng.standard_normal(points.shape[:3]), (1, *[size_mm / pixel] * 2)
        )
        return np.asarray(1 + strength * noise / noise.std(), np.float32)

    layers = Layers()
    layers.paint(grain(3, 0.05), blood.tissue(FAT, 0, 1))
    layers.paint(
        _soft(points[..., 2] - 128 + (np.abs(points[..., 0]) - 60) ** 2 / 90, pixel),
        blood.tissue(15, 0.02, 1),
    )  # lungs
    for centre, radii, tilt, signal in (
        ((84, 0, 84), (66, 110, 62), -25, blood.tissue(190, 0.3, 30)),  # liver
        ((-96, 0, 86), (36, 55, 52), 30, blood.tissue(135, 0.4, 7)),  # spleen
        ((118, 14, -62), (13, 30, 36), 0, blood.tissue(90, 0.15, 15)),  # colon
        ((-120, 14, -52), (11, 30, 42), 0, blood.tissue(90, 0.15, 15)),
    ):
        layers.paint(_soft(_blob(points, centre, radii, tilt), pixel), signal)
        layers.shade(grain(2.5, 0.05))
    return layers


def kidney_shares(points: Array, label: int, pelvis_mm: float, pixel: float) -> list[Array]:
    """The shares of the whole kidney; cortex, medulla and urine, each over the last; the upper pole."""
    side = -1 if label == LEFT else 1
    x, y, z = np.moveaxis(points - _CENTRES_MM[label], -1, 0)
    cos, sin = np.cos(np.radians(17)), np.sin(np.radians(17))
    along = cos * z - sin * side * x
    outward = cos * side * x + sin * z + 9 * (along / 54) ** 2 - 3  # bent into a bean
    local = np.stack([outward, y, along], axis=-1)
    depth = _blob(local, (0, 0, 0), (26, 24, 55))
    whole = _soft(depth, pixel)
    sinus = _soft(_blob(local, (-11, 0, 0), (13, 7, 21)), pixel)
    pyramids = np.full(depth.shape, -99.0)
    for angle in np.radians(np.linspace(-115, 115, 7)):
        for front in (-10, 0, 10):
            centre = (
                12 * np.cos(angle) * (1 - abs(front) / 25),
                front,
                39 * np.sin(angle * 0.78) * (1 - abs(front) / 50),
            )
            centre = (centre[0] - 3 * (abs(angle) > 1.5), *centre[1:])
            pyramids = np.maximum(
                pyramids, 6 - np.linalg.norm((local - centre) * (0.65, 1.0, 1), axis=-1)
            )
    medulla = _soft(np.minimum(pyramids, depth - 4.5), pixel) * (1 - sinus)
    urine = _soft(
        np.minimum(_blob(local, (-8, 0, 0), (pelvis_mm, pelvis_mm, 2.4 * pelvis_mm)), depth - 2),
        pixel,
    )
    return [whole, whole * (1 - sinus), medulla, urine, _soft(along - _INFARCT_FROM_MM, pixel)]
