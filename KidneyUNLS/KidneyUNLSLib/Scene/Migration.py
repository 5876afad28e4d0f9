"""Brings what version 1 of the scene's format stored up to date, without changing the work in it."""

from __future__ import annotations

from contextlib import suppress

from kidney_unls.core.errors import KidneyUNLSError

from .FunctionNodes import COMPARTMENTS, FunctionNodes
from .Nodes import HELPER, storeBytes, storedBytes, storeJson
from .Result import Result
from .Roles import EDITS, EVIDENCE
from .SceneSeries import HANDEDNESS, handednessOf


def migrate(result: Result, function: FunctionNodes) -> None:
    node = result.node
    if node.GetAttribute(HANDEDNESS):
        return
    with suppress(KidneyUNLSError):  # a damaged result says so when it is used
        # The evidence remembers the order of the slices, which Slicer may have reversed since.
        series = result.series
        mirrored = handednessOf(series.worldAffine) * series.handedness
        for owner in (node, series.node):
            storeJson(owner, HANDEDNESS, mirrored * handednessOf(result.evidence.affine))
        for role in (EVIDENCE, EDITS):
            if (stored := storedBytes(node, role)) is not None:
                storeBytes(node, role, stored)
        if (enhancement := function.get("KidneyUNLS.Enhancement")) is not None:
            enhancement.SetAttribute(HELPER, "1")
        result.proxy.GetDisplayNode().SetVisibility3D(True)
        series.place(node, result.proxy, *filter(None, [enhancement, function.get(COMPARTMENTS)]))
        if function.frame is not None:
            node.SetAttribute("KidneyUNLS.Headline", f"Split function: {function.headline}")
            function.restore()
            function.markCurrent()
