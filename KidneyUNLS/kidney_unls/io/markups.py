"""Contours from 3D Slicer's markups files (.mrk.json)."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, reading

_TO_RAS = {"LPS": (-1, -1, 1), "RAS": (1, 1, 1)}
_MILLIMETRES = {"mm": 1, "um": 1e-3}
_POINTS_PER_SPAN = 10  # between two control points, as in Slicer
_MAX_BYTES = 10_000_000  # a freehand curve of 10,000 points takes half of that
_NOT_MARKUPS = "It is not a Slicer markups file. Save the curve as .mrk.json."


def read_contours(path: Path) -> list[Array]:
    """The points (n, 3) of each curve in the file, in RAS millimetres."""
    with reading(path):
        if path.stat().st_size > _MAX_BYTES:
            raise KidneyUNLSError(_NOT_MARKUPS)
        try:
            contours = [_contour(one) for one in json.loads(path.read_bytes())["markups"]]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise KidneyUNLSError(_NOT_MARKUPS) from error
        if not contours:
            raise KidneyUNLSError("It holds no curve.")
    return contours


def _contour(markup: dict[str, Any]) -> Array:
    """The defaults are those of Slicer's schema."""
    if (kind := markup.get("type")) not in ("ClosedCurve", "Curve", "Fiducial"):
        raise KidneyUNLSError("It holds a markup that is no curve. Draw a closed curve.")
    unit = markup.get("coordinateUnits", "mm")
    scale = _MILLIMETRES[unit if isinstance(unit, str) else unit[0]]
    placed = [
        point["position"]
        for point in markup.get("controlPoints", ())
        if point.get("positionStatus", "defined") == "defined"
    ]
    if len(placed) < 3:
        raise KidneyUNLSError("A contour needs at least three points.")
    points = np.array(placed, float) * scale * _TO_RAS[markup.get("coordinateSystem", "LPS")]
    if kind == "Fiducial":
        return points
    # The file holds only the control points. What Slicer draws is a spline through them.
    spline = CubicSpline(np.arange(len(points) + 1), [*points, points[0]], bc_type="periodic")
    return spline(np.arange(len(points) * _POINTS_PER_SPAN) / _POINTS_PER_SPAN)
