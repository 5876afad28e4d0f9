"""The jobs of the contour. Points are RAS millimetres in the space of the workspace's series."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from .. import watching
from ..core.arrays import Array, Box, Mask, enclosing, reframe
from ..core.segmentation import Settings
from ..editing import contour, prompting
from .jobs import Made, Outlines, Workspace, pack

Iterate = tuple[int, Box, Mask]  # a frame, and the front's inside within a box of it


def offer(
    workspace: Workspace, point: Array, frame: int, normal: Array | None, settings: Settings
) -> Array:
    return contour.offer_contour(workspace.series, point, frame, normal, settings=settings)


def preview(
    workspace: Workspace, points: Array, frame: int, settings: Settings
) -> tuple[Box, Mask]:
    return prompting.preview_contour(workspace.series, points, frame, settings=settings)


def segment(
    workspace: Workspace, points: Array, frame: int, label: int | None, settings: Settings
) -> Made:
    series, progress = workspace.series, workspace.progress
    return pack(
        prompting.segment_contour(
            series, points, frame, label, settings=settings, progress=progress
        )
    )


def watch(workspace: Workspace, outlines: Outlines, labels: list[int], frame: int) -> list[Iterate]:
    """The kidneys' runs as one front. An automatic kidney starts from its contour on `frame`."""
    result = outlines.unpack()
    frames: dict[int, dict[int, list[tuple[Box, Mask]]]] = defaultdict(lambda: defaultdict(list))
    for label in labels:
        points = contour.kidney_contour(result, label, frame)
        for number, box, mask in watching.watch(result, label, frame, points):
            workspace.progress("Level set", 0)
            frames[number][label].append((box, mask))
    return [
        (number, *_joined([run[min(step, len(run) - 1)] for run in runs.values()]))
        for number, runs in frames.items()
        for step in range(max(map(len, runs.values())))
    ]


def _joined(parts: list[tuple[Box, Mask]]) -> tuple[Box, Mask]:
    whole = enclosing([box for box, _ in parts])
    return whole, np.any([reframe(mask, box, whole) for box, mask in parts], axis=0)
