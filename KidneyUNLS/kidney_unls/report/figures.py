"""The pictures of a report: compartments, the artery, the excretory projection and the maps."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box
from ..core.grid import WorkingGrid
from ..core.labels import COLOURS
from ..core.series import Series
from ..function.quantities import QUANTITIES
from ..function.regions import ARTERY, REGION_KEYS
from ..io.layout import COMPARTMENTS, EXCRETION, KEY_FRAME, LABELS, MAP_FILES
from .chart import round_ticks
from .html import data_url
from .picture import best_sections, edges_of, grey_of, resized, sides_of, size_of, window_of
from .study import Study

_PIXELS = 560  # along the longer side: 230 dots an inch on paper
_MARGIN_MM = 15  # around the kidneys
_ASPECT = 1.5  # width over height
_BRIGHT_TISSUE = 95  # a slice's percentile, for white where the kidneys are dark
_RING_MM = 12  # around the artery, which may be a few pixels
_TINT = 0.55  # of a compartment's colour, over the image
_SCALE_PERCENTILE = 98  # a few vessels must not darken a whole map
_ARTERY_COLOUR = (255, 30, 50)
_PARTS = {  # by how a region's key ends
    "cortex": ("Cortex", (250, 215, 90)),
    "medulla": ("Medulla", (165, 95, 215)),
    "collecting": ("Collecting system", (70, 235, 225)),
}
# Lightness rises throughout, so that a map can be read on a grey printout too.
_RAMP = np.array([(10, 10, 60), (110, 30, 140), (215, 65, 80), (250, 160, 30), (255, 250, 180)])


@dataclass(frozen=True)
class ColourBar:
    url: str
    ticks: list[str]


@dataclass(frozen=True)
class Figure:
    url: str
    sides: str  # the patient's directions at the left and right edges
    title: str
    note: str = ""
    legend: Sequence[tuple[str, str]] = ()  # names and CSS colours
    bar: ColourBar | None = None


def figures_of(study: Study) -> tuple[list[Figure], list[Figure]]:
    """The anatomical pictures, and the maps."""
    if not (
        {KEY_FRAME, LABELS, COMPARTMENTS} <= set(study.volumes) and study.volumes[LABELS].any()
    ):
        return [], []
    view = _View(study)
    artery = _artery_beside(study.arterial_slice) if study.arterial_slice else view.artery()
    anatomy = [*map(view.compartments, view.sections), artery, view.excretion()]
    maps = [view.map(key) for key, name in MAP_FILES.items() if name in study.volumes]
    return [figure for figure in anatomy if figure], maps


class _View:
    """The key frame, upright, and the section that shows most of every kidney."""

    def __init__(self, study: Study) -> None:
        affine = np.array(study.summary["images"]["affine"])
        self._grid = WorkingGrid(affine, study.volumes[LABELS].shape)
        self._volumes = {name: self._grid.upright(one) for name, one in study.volumes.items()}
        self._times, self._frame = study.summary["times_s"], study.summary["function"]["frame"]
        self._labels, self._regions = self._volumes[LABELS], self._volumes[COMPARTMENTS]
        self._kidneys = study.summary["function"]["kidneys"]
        self.sections = best_sections(self._labels)
        self._section = self.sections[0]
        # The artery is far brighter than the rest, so it must not set the window.
        key_frame = self._volumes[KEY_FRAME]
        self._window = window_of(key_frame[self._section])
        self._window[1] = max(
            window_of(key_frame[self._labels > 0])[1],
            np.percentile(key_frame[self._section], _BRIGHT_TISSUE),
        )
        self._shows_drainage = study.shows_drainage or self._times is None
        self._artery = self._regions == ARTERY
        self._box = self._around(self._labels.max(axis=0))

    def compartments(self, section: int) -> Figure:
        has_artery = len(self._labels) == 1 and self._artery.any()
        box = (
            self._around(self._labels[0].astype(bool) | self._artery[0])
            if has_artery
            else self._box
        )
        picture, legend = self._grey(section, box), []
        regions = self._regions[section][box]
        for part, (name, colour) in _PARTS.items():
            values = [value for value, key in REGION_KEYS.items() if key.endswith(part)]
            if (own := np.isin(regions, values)).any():
                picture[own] += _TINT * (colour - picture[own])
                legend.append((name, f"rgb{colour}"))
        title = "Compartments." if legend else "Outlines."
        if has_artery:
            _mark_artery(picture, self._artery[0][box], self._grid)
            legend.append(("Artery", f"rgb{_ARTERY_COLOUR}"))
        url = _url(picture, self._grid, self._labels[section][box])
        return Figure(url, sides_of(self._grid), title, self._where(section), legend)

    def artery(self) -> Figure | None:
        if len(self._labels) == 1 or not self._artery.any():
            return None
        section = int(self._artery.sum(axis=(1, 2)).argmax())
        box = self._around(self._labels.max(axis=0) | self._artery[section])
        image, artery = self._volumes[KEY_FRAME][section][box], self._artery[section][box]
        return _artery_figure(image, artery, self._grid, self._where(section))

    def excretion(self) -> Figure | None:
        if EXCRETION not in self._volumes:
            return None
        below = (slice(self._box[0].start, None), self._box[1])  # the ureters run to the bladder
        projection = self._volumes[EXCRETION].max(axis=0)[below]
        grey = grey_of(projection, 0, float(np.percentile(projection, 99.9)))
        kind, scope = (
            ("projection", ", through all slices") if len(self._labels) > 1 else ("phase", "")
        )
        title = f"Excretory {kind}." if self._shows_drainage else "End of the scan."
        note = f"Enhancement on the last frame{scope}."
        return Figure(_url(np.dstack([grey] * 3), self._grid), sides_of(self._grid), title, note)

    def map(self, key: str) -> Figure:
        values = self._volumes[MAP_FILES[key]]
        section, labels = values[self._section][self._box], self._labels[self._section][self._box]
        high = np.percentile(values[values > 0], _SCALE_PERCENTILE) if (values > 0).any() else 1
        ticks = round_ticks(np.array([high]), 5)
        picture, shown = self._grey(self._section, self._box) / 2, section > 0
        picture[shown] = _coloured(section[shown] / ticks[-1])
        bar = ColourBar(
            _encoded(Image.fromarray(_coloured(np.linspace(0, 1, 256)[None]).astype(np.uint8))),
            [f"{tick:g}" for tick in ticks],
        )
        url, quantity = _url(picture, self._grid, labels), QUANTITIES[key]
        blank = [name for name, own in self._kidneys.items() if isinstance(own[key], dict)]
        note = f"({quantity.unit})" + f". Not measured: {', '.join(blank)}." * bool(blank)
        return Figure(url, sides_of(self._grid), quantity.name, note, bar=bar)

    def _around(self, mask: Array) -> tuple[slice, ...]:
        """Rows and columns that hold the mask, in the shape of a picture on the page."""
        box, spacing = bounding_box(mask), self._grid.upright_spacing[1:]
        height, width = spacing * [part.stop - part.start for part in box] + 2 * _MARGIN_MM
        extent = max(height, width / _ASPECT) * np.array([1, _ASPECT])
        sizes = np.minimum(np.ceil(extent / spacing).astype(int), mask.shape)
        starts = np.clip([(p.start + p.stop) // 2 for p in box] - sizes // 2, 0, mask.shape - sizes)
        return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))

    def _grey(self, section: int, box: tuple[slice, ...]) -> Array:
        return np.dstack([grey_of(self._volumes[KEY_FRAME][section][box], *self._window)] * 3)

    def _where(self, section: int) -> str:
        places = [f"slice {section + 1} of {len(self._labels)}"] * (len(self._labels) > 1)
        if self._times and len(self._times) > 1:
            places.append(f"at {self._times[self._frame]:.0f} s")
        return f"{', '.join(places).capitalize()}." if places else ""


def _artery_beside(beside: Series) -> Figure:
    grid = WorkingGrid(beside.affine, beside.pixels.shape[1:])
    image, artery = grid.upright(beside.pixels)[:, 0]
    return _artery_figure(image, artery > 0, grid, "On the slice beside the slab.")


def _artery_figure(image: Array, artery: Mask, grid: WorkingGrid, where: str) -> Figure:
    _mark_artery(picture := np.dstack([grey_of(image, *window_of(image))] * 3), artery, grid)
    note = f"Where it was measured. {where}"
    return Figure(_url(picture, grid), sides_of(grid), "Arterial input.", note)


def _mark_artery(picture: Array, artery: Mask, grid: WorkingGrid) -> None:
    spacing = grid.upright_spacing[1:]
    distance = ndimage.distance_transform_edt(~artery, spacing)
    picture[artery | (np.abs(distance - _RING_MM) <= spacing.max() / 2)] = _ARTERY_COLOUR


def _url(picture: Array, grid: WorkingGrid, labels: Array | None = None) -> str:
    picture = resized(picture, size := size_of(picture.shape[:2], grid, _PIXELS))
    for label, edge in () if labels is None else edges_of(labels, size, reach=2):
        picture[edge] = COLOURS[label]
    return _encoded(Image.fromarray(picture))


def _coloured(shares: Array) -> Array:
    stops = np.linspace(0, 1, len(_RAMP))
    return np.stack([np.interp(shares, stops, channel) for channel in _RAMP.T], axis=-1)


def _encoded(image: Image.Image) -> str:
    image.save(stream := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return data_url(stream.getvalue(), "jpeg")
