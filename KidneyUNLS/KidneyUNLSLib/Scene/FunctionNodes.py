"""A result's function in the scene: compartments, maps, tables and a plot."""

from __future__ import annotations

import io
import re

import numpy as np

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import KEYS, NOT_LABELLED
from kidney_unls.function.measure import Function
from kidney_unls.function.quantities import MAPS, QUANTITIES
from kidney_unls.function.regions import ARTERY, REGION_KEYS, REGION_NAMES
from kidney_unls.function.wording import headline, table_of
from kidney_unls.worker.frames import Cropped

from . import Plot
from .Nodes import (
    Node,
    fillVolume,
    referenced,
    removeNode,
    setSegmentation,
    storeBytes,
    storedBytes,
    storedJson,
    storeJson,
)
from .Result import Result
from .Roles import EDITS
from .SceneSeries import SceneSeries, inInputOrder
from .Segments import Kind, makeSegmentation, readLabels, stamp

COMPARTMENTS, CURVES, NUMBERS, CHART = (
    f"KidneyUNLS.{name}" for name in ("Compartments", "Curves", "Numbers", "Chart")
)
ENHANCEMENT = "enhancement"
MAP_TITLES = {ENHANCEMENT: "Enhancement (%)"} | {key: QUANTITIES[key].title for key in MAPS}
_MAP_ROLES = {key: f"KidneyUNLS.{key.capitalize()}" for key in MAP_TITLES}
_FRAME, _HEADLINE, _FLAGS, _INPUTS = (
    f"KidneyUNLS.{name}" for name in ("FunctionFrame", "Headline", "FunctionFlags", "MeasuredFrom")
)
_SIZES = "whole_ml", "whole_cm2", "parenchyma_ml", "parenchyma_cm2"  # the first that there is
_FIRST_OF_TWO = "split_percent", "parenchyma_ml", "calyceal_transit_s", "remaining_percent"
_FIRST_OF_ONE = (
    *("parenchyma_ml", "length_mm", "plasma_flow_ml_100ml_min", "gfr_ml_min_research_only"),
    *("vascular_transit_s", "tubular_transit_s", "nonenhancing_percent"),
)
_PART_COLOURS = ((235, 110, 90), (110, 130, 235), (245, 230, 80))
REGIONS = {
    value: Kind(
        key,
        REGION_NAMES[value],
        Plot.ARTERY_COLOUR if value == ARTERY else _PART_COLOURS[(value - 1) % 3],
    )
    for value, key in REGION_KEYS.items()
}


class FunctionNodes:
    def __init__(self, result: Result) -> None:
        self._result, self._owner = result, result.node
        self._shown: tuple[object, Cropped] | None = None

    def get(self, role: str) -> Node | None:
        return self._owner.GetNodeReference(role)

    @property
    def frame(self) -> int | None:
        """The frame that the compartments and maps lie on; None until function is measured."""
        return storedJson(self._owner, _FRAME)

    @property
    def headline(self) -> str:
        return self._owner.GetAttribute(_HEADLINE) or ""

    @property
    def flags(self) -> list[tuple[str | None, str]]:
        """Each with its kidney's key, if it is about one."""
        return storedJson(self._owner, _FLAGS, [])

    @property
    def mapKeys(self) -> list[str]:
        return [key for key, role in _MAP_ROLES.items() if self.get(role) is not None]

    def mapValues(self, key: str) -> Array | None:
        volume = self.get(_MAP_ROLES[key])
        if volume is None or volume.GetImageData() is None:
            return None
        return inInputOrder(volume, self._result.series.handedness)

    def numbers(self) -> list[list[str]]:
        """The table of numbers, header first."""
        return [] if (table := self.get(NUMBERS)) is None else Plot.readText(table)

    def available(self) -> list[list[str]]:
        """The header and the rows that hold a number; first those that answer the usual question."""
        header, *rows = self.numbers() or [[]]
        first = [
            QUANTITIES[key].title for key in (_FIRST_OF_ONE if len(header) == 2 else _FIRST_OF_TWO)
        ]
        rows.sort(key=lambda row: [*first, row[0]].index(row[0]))
        return [header, *(row for row in rows if any(map(isNumber, row[1:])))]

    @property
    def sizes(self) -> dict[str, str]:
        """Each kidney's volume, or its area in a single slice, with the unit."""
        header, *rows = self.available()
        sizes: dict[str, str] = {}
        cells = {title: values for title, *values in rows}
        for quantity in (QUANTITIES[key] for key in reversed(_SIZES)):
            pairs = zip(header[1:], cells.get(quantity.title, []), strict=False)
            sizes |= {
                name.lower(): f"{text} {quantity.unit}" for name, text in pairs if isNumber(text)
            }
        return sizes

    def regions(self) -> Array | None:
        """The compartments and artery as they are shown."""
        return None if (shown := self._read()) is None else shown.whole(self._result.series.shape)

    def edits(self) -> Array | None:
        """What the user has changed in the regions so far, with 255 elsewhere; None if nothing."""
        if (stored := self._stored()) is None:
            return None
        computed, edits = stored
        if (shown := self.regions()) is not None:
            edits[shown != computed] = shown[shown != computed]
            if not np.array_equal(shown == ARTERY, computed == ARTERY):
                edits[shown == ARTERY] = ARTERY
        return edits if (edits != NOT_LABELLED).any() else None

    def setEdits(self, edits: Array, frame: int) -> None:
        """Edits made elsewhere, for the first measurement."""
        self._store(np.zeros_like(edits), edits)
        storeJson(self._owner, _FRAME, frame)

    def hasEdits(self) -> bool:
        try:
            return self.edits() is not None
        except KidneyUNLSError:  # segments of the user's own
            return True

    def inputs(self) -> list[object]:
        """Whatever the numbers depend on, in brief."""
        result, shown = self._result, self._read()
        series, outlines = result.series, result.state.outlines
        times = series.times[0]
        return [
            outlines.checksums,
            [kidney.label for kidney in outlines.evidence.kidneys],
            shown and shown.checksum,
            None if times is None else times.tolist(),
            series.notes("Acquisition"),
        ]

    @property
    def measuredFrom(self) -> list[object] | None:
        return storedJson(self._owner, _INPUTS)

    @property
    def isCurrent(self) -> bool:
        return self.get(NUMBERS) is not None and self.measuredFrom == self.inputs()

    def markCurrent(self) -> None:
        storeJson(self._owner, _INPUTS, self.inputs())

    def write(self, function: Function, edits: Array | None) -> None:
        series, owner, numbers = self._result.series, self._owner, function.numbers
        edits = np.full_like(function.regions, NOT_LABELLED) if edits is None else edits
        self._store(function.regions, edits)
        self._writeRegions(function.regions)
        maps = {ENHANCEMENT: function.enhancement, **function.maps}
        for key, role in _MAP_ROLES.items():
            if key in maps:
                name = MAP_TITLES[key].partition(" (")[0]
                fillVolume(self._node(role, "ScalarVolume", name), maps[key], series.affine)
            else:
                removeNode(self.get(role))
        header = ["Measure", *map(str.capitalize, numbers["kidneys"])]
        rows = [[row[0].quantity.title, *(one.text for one in row)] for row in table_of(numbers)]
        Plot.fillText(self._node(NUMBERS, "Table", "Kidney function"), [header, *rows])
        columns = dict([function.curves.axis]) | function.curves.signals
        Plot.fillNumbers(self._node(CURVES, "Table", "Renogram curves"), columns)
        self._plot()
        owner.SetAttribute(_HEADLINE, headline(numbers))
        storeJson(owner, _FLAGS, [(flag["kidney"], flag["message"]) for flag in numbers["flags"]])
        storeJson(owner, _FRAME, int(function.frame))
        self.markCurrent()

    def restore(self) -> None:
        """Make again the compartments and lines that a scene has lost."""
        if self._read() is None and (stored := self._stored()) is not None:
            self._writeRegions(stored[0])
        if (table := self.get(CURVES)) is not None and table.GetNumberOfColumns():
            self._plot()

    def remove(self) -> None:
        if (chart := self.get(CHART)) is not None:
            Plot.clearChart(chart)
        for role in (COMPARTMENTS, CURVES, NUMBERS, CHART, EDITS, *_MAP_ROLES.values()):
            removeNode(self.get(role))

    def _read(self) -> Cropped | None:
        """The shown regions. A node without any segment is one that was not saved, not an edit."""
        node = self.get(COMPARTMENTS)
        if node is None or not (current := stamp(node.GetSegmentation())):
            return None
        if self._shown is None or self._shown[0] != current:
            series = self._result.series
            labels = readLabels(node.GetSegmentation(), series.affine, series.shape[1:], REGIONS)
            self._shown = current, Cropped.of(labels)
        return self._shown[1]

    def _stored(self) -> Array | None:
        """The regions as computed, and the edits that went into them."""
        stored = storedBytes(self._owner, EDITS)
        return None if stored is None else np.load(io.BytesIO(stored))["regions"]

    def _store(self, computed: Array, edits: Array) -> None:
        np.savez_compressed(stream := io.BytesIO(), regions=np.stack([computed, edits]))
        storeBytes(self._owner, EDITS, stream.getvalue())

    def _writeRegions(self, regions: Array) -> None:
        keys = ("artery", *(KEYS[kidney.label] for kidney in self._result.evidence.kidneys))
        kinds = {v: kind for v, kind in REGIONS.items() if kind.id.startswith(keys) or v in regions}
        isNew = self.get(COMPARTMENTS) is None
        node = self._node(COMPARTMENTS, "Segmentation", "Kidney compartments")
        if isNew:
            node.SetDisplayVisibility(False)
        setSegmentation(node, segmentationOf(regions, self._result.series, kinds))

    def _plot(self) -> None:
        lines = Plot.drawCurves(self._node(CHART, "PlotChart", "Renogram"), self.get(CURVES))
        self._result.series.place(*lines)

    def _node(self, role: str, kind: str, name: str) -> Node:
        series = self._result.series
        node = referenced(self._owner, role, f"vtkMRML{kind}Node", f"{name} {series.tag}".strip())
        series.place(node)
        return node


def isNumber(cell: str) -> bool:
    """Whether a cell of the table holds a value, and not the reason for having none."""
    return re.fullmatch(r"-?[\d.]+( \(.*\))?", cell) is not None


def segmentationOf(labels: Array, series: SceneSeries, kinds: dict[int, Kind]) -> Node:
    cropped = Cropped.of(labels)
    return makeSegmentation(cropped.box, cropped.values, series.affine, labels.shape, kinds)
