"""The curve with which an exact outline is drawn. It belongs to one result, kidney and frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kidney_unls.core.labels import COLOURS

from . import Contours, Views
from .Nodes import Node, storedJson, storeJson
from .Result import OUTLINE, Result

_MADE_FOR = "KidneyUNLS.MadeFor"  # the label, the frame, and the points as they were offered
_UNMOVED_MM = 0.01


@dataclass(frozen=True)
class OutlineCurve:
    node: Node
    label: int
    frame: int
    changed: bool  # by the user, and so waiting to be applied

    @classmethod
    def of(cls, result: Result) -> OutlineCurve | None:
        if (node := result.node.GetNodeReference(OUTLINE)) is None:
            return None
        label, frame, offered = storedJson(node, _MADE_FOR)
        now = Contours.controlPoints(node)
        same = len(now) == len(offered) and np.allclose(
            now.ravel(), np.ravel(offered), 0, _UNMOVED_MM
        )
        return cls(node, label, frame, len(now) > 2 and not same)


def offerOutline(result: Result, label: int) -> Node:
    """On the kidney's outline in the slice and frame in view; empty if it has none there."""
    series = result.series
    node = Contours.markupsNode(result.node, OUTLINE, "Correct outline", COLOURS[label])
    mask = result.frameLabels(series.frame) == label
    points = series.toWorld(Contours.outline(mask, *Views.sliceInView(series)))
    Contours.setPoints(node, points)
    storeJson(node, _MADE_FOR, [int(label), series.frame, points.tolist()])
    series.place(node)
    return node
