"""The engine's work, in the units that a user interface hands to a worker.

Each job takes the workspace first; its other arguments and its result can be pickled.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import outlining, pipeline, watching
from ..core.arrays import Array, Box, Mask
from ..core.contours import inside_contour
from ..core.labels import NAMES
from ..core.progress import Progress, silent
from ..core.segmentation import Evidence, Segmentation, Settings
from ..core.series import Series
from ..editing import correction
from ..function.acquisition import Acquisition
from ..function.measure import Function, measure_function
from ..io.evidence import dump_evidence
from ..network.model import load_model
from .frames import Cropped, expand

Change = Callable[..., Segmentation]  # called with `series=` and `result=`


@dataclass
class Workspace:
    """What stays in the worker between jobs, so that the images are sent once."""

    progress: Progress = silent
    key: object = None
    series: Series = field(init=False)


@dataclass(frozen=True)
class Job:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: Mapping[str, Any]

    def run(self, workspace: Workspace) -> Any:
        return self.function(workspace, *self.arguments, **self.options)


@dataclass(frozen=True, eq=False)
class Outlines:
    """A Segmentation, packed for the way."""

    frames: Sequence[Cropped]
    evidence: Evidence
    reviewed: bool = False

    @property
    def checksums(self) -> list[int]:
        return [frame.checksum for frame in self.frames]

    def unpack(self, series: Series | None = None) -> Segmentation:
        """Given the series, it is checked to be this result's."""
        result = Segmentation(
            expand(self.frames, self.evidence.shape), self.evidence, self.reviewed
        )
        if series is not None:
            result.check_belongs_to(series)
        return result


Made = tuple[Outlines, bytes]  # with the evidence as a scene stores it


def pack(result: Segmentation) -> Made:
    frames = [Cropped.of(frame) for frame in result.labels]
    return Outlines(frames, result.evidence), dump_evidence(result.evidence)


def warm_up() -> None:
    """Load what the first job would wait for. If that fails, the job will say so."""
    with suppress(Exception):
        _ = load_model().prompted


def holds(workspace: Workspace, key: object) -> bool:
    return workspace.key == key


def hold(workspace: Workspace, key: object, series: Series) -> None:
    workspace.key, workspace.series = key, series


def forget(workspace: Workspace) -> None:
    workspace.key = None
    vars(workspace).pop("series", None)


def call[T](workspace: Workspace, step: str, function: Callable[[], T]) -> T:
    workspace.progress(step, 0)
    return function()


def examine(workspace: Workspace, settings: Settings) -> bytes:
    return dump_evidence(pipeline.examine(workspace.series, settings, workspace.progress))


def segment(workspace: Workspace, settings: Settings) -> Made:
    return pack(pipeline.segment(workspace.series, settings, workspace.progress))


def settle(workspace: Workspace, evidence: Evidence) -> Made:
    return pack(outlining.settle(evidence, workspace.progress))


def evolve(
    workspace: Workspace, evidence: Evidence, frame: int, contour: Array
) -> list[tuple[Box, Mask]]:
    """Each iterate, cut to its own box."""
    iterates = []
    start = inside_contour(contour, evidence.affine, evidence.shape)
    for mask in watching.evolve(evidence, frame, start):
        workspace.progress("Level set", 0)
        cropped = Cropped.of(mask)
        iterates.append((cropped.box, cropped.values > 0))
    return iterates


def amend(
    workspace: Workspace, shown: Outlines, painted: list[int], changes: Sequence[Change]
) -> Made:
    """Spread the frames that the user has painted on, then make the changes in order."""
    series = workspace.series
    result = shown.unpack(series)
    edited = result.labels[painted]
    if painted:
        result.labels[painted] = outlining.settle(shown.evidence).labels[painted]
    computed = result.labels[painted]
    for number, frame in enumerate(painted):
        workspace.progress("Spreading the correction", number / len(painted))
        # Kidneys that were not touched on this frame keep what earlier edits did to them.
        labels = result.labels[frame].copy()
        for label in NAMES:
            if not np.array_equal(edited[number] == label, computed[number] == label):
                labels[labels == label] = 0
                labels[edited[number] == label] = label
        result = correction.correct(series, result, frame, labels)
    for change in changes:
        result = change(series=series, result=result)
    return pack(result)


def remove_kidney(series: Series, result: Segmentation, label: int) -> Segmentation:
    return correction.remove_kidney(result, label)


def relabel(series: Series, result: Segmentation, label: int, new_label: int) -> Segmentation:
    return correction.relabel(result, label, new_label)


def measure(
    workspace: Workspace,
    outlines: Outlines,
    regions: Array | None,
    frame: int | None,
    acquisition: Acquisition | None,
) -> Function:
    workspace.progress("Measuring function", 0)
    return measure_function(
        workspace.series, outlines.unpack(), regions=regions, frame=frame, acquisition=acquisition
    )
