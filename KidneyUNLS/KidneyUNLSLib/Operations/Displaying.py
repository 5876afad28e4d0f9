"""The calls that move the views, and choose what is shown in them."""

from __future__ import annotations

import numpy as np

from kidney_unls.core.arrays import Box, Mask
from kidney_unls.core.errors import KidneyUNLSError

from ..Scene import Browsing, Views
from ..Scene.FunctionNodes import (
    ENHANCEMENT,
    MAP_TITLES,
)
from ..Scene.Nodes import removeNode
from ..Scene.Result import FILL_OPACITY
from ..Scene.Segments import Kind, makeSegmentation
from .Drawing import EVIDENCE_MAPS, displayNode, setSurfaces, update
from .Session import FRONT, Session

_FRONT = Kind("front", "Level set front", (255, 240, 60))


def setUpViews(session: Session, layout: bool = True) -> None:
    """Show the series on its cortical frame, through any kidneys; with `layout`, in views that suit it."""
    series = session.series
    measured = session.function(session.result()).frame if session.resultNode else None
    Browsing.showFrame(series.node, Views.corticalFrame(series) if measured is None else measured)
    if layout:
        Views.setLayout(series)
    Views.showSeries(
        series, session.result().frameLabels(series.frame) > 0 if session.resultNode else None
    )
    if session.resultNode:
        goToKidney(session)
    update(session)


def showFrame(session: Session, frame: int) -> None:
    series = session.series
    if frame not in range(series.shape[0]):
        raise KidneyUNLSError(f"The series has no frame {frame}.")
    Browsing.showFrame(series.node, frame)
    update(session)


def showSlice(session: Session, section: int) -> None:
    Views.showSlice(session.series, section)


def goToKidney(session: Session, label: int | None = None) -> None:
    """Move all three planes to a kidney; by default to the first."""
    result = session.result()
    labels = result.frameLabels(result.series.frame)
    if labels.any() and (mask := labels == (label or labels[labels > 0].min())).any():
        Views.goTo(result.series, mask)


def showOverlay(session: Session, which: str | None) -> None:
    """Lay "probability", "prior", "enhancement" or a map's key over every frame; None takes it away."""
    if which not in (None, *EVIDENCE_MAPS, *MAP_TITLES):
        raise KidneyUNLSError(f"An overlay is one of {', '.join(EVIDENCE_MAPS | MAP_TITLES)}.")
    session.display.overlay = which
    update(session)


def showEnhancement(session: Session) -> None:
    showOverlay(session, ENHANCEMENT)


def showCompartments(session: Session, shown: bool) -> None:
    """Show cortex, medulla, collecting system and artery, on every frame."""
    session.display.compartments = shown
    update(session)


def showSurfaces(session: Session, shown: bool) -> None:
    """Show the kidneys in 3D. Surfaces are made for a frame when it comes into view."""
    setSurfaces(session.result().proxy, shown)
    update(session)


def showPlot(session: Session, shown: bool = True) -> None:
    """Switch to a layout with the curves, or back."""
    Views.setLayout(session.series, plot=shown)
    session.display.drawn.pop("result", None)
    update(session)


def showIterate(
    session: Session, iterate: tuple[Box, Mask] | None, label: int | None = None
) -> None:
    """Draw one iterate in place of the result, or of its kidney `label`. None shows the result again."""
    if iterate is None:
        removeNode(session.node(FRONT))
    else:
        series, isNew = session.series, session.node(FRONT) is None
        front = displayNode(session, FRONT, "vtkMRMLSegmentationNode")
        if isNew:
            front.GetDisplayNode().SetOpacity2DFill(FILL_OPACITY)
            front.GetDisplayNode().SetSliceIntersectionThickness(2)
        box, mask = iterate
        around = tuple(slice(part.start - 1, part.stop + 1) for part in box)  # to close its outline
        front.SetAndObserveSegmentation(
            makeSegmentation(around, np.pad(mask, 1), series.affine, series.shape[1:], {1: _FRONT})
        )
    session.display.replaced = None if iterate is None else label or 0
    update(session)
