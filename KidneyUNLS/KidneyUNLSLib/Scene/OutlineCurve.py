"""The curve with which an exact outline is drawn. It belongs to one result, kidney and frame."""

from __future__ import annotations

from dataclasses import dataclass

from kidney_unls.core.labels import COLOURS

from . import Contours, Views
from .Nodes import Node, storedJson, storeJson
from .Result import OUTLINE, Result

_MADE_FOR = "KidneyUNLS.MadeFor"  # the label, the frame, and the points as they were offered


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
        drawn = node.GetNumberOfDefinedControlPoints() > 2
        return cls(node, label, frame, drawn and not Contours.hasPoints(node, offered))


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
