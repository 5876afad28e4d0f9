"""The Logic's exports."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import slicer

from kidney_unls.core.labels import COLOURS, NAMES
from kidney_unls.core.series import Series
from kidney_unls.evaluation.cases import write_case
from kidney_unls.io.labelmaps import write_labelmaps
from kidney_unls.worker import jobs

from . import Browsing, SceneSeries
from .Nodes import Node, fillVolume, requirePresent
from .Operations import Job, Steps, operation
from .State import State


class Exporting(State):
    @operation
    def exportLabelmaps(
        self, sequence: Node, path: Path | str, frame: int | None = None, overwrite: bool = False
    ) -> Steps:
        """Write the outlines as shown, on the input's grid. Returns the files written."""
        result = self.result(sequence)
        labels = Series(
            (yield from result.labels()),
            SceneSeries.localAffine(result.series),
            *SceneSeries.timesOf(result.series),
        )
        return (
            yield Job(
                jobs.call,
                "Writing",
                partial(write_labelmaps, labels, path, frame=frame, overwrite=overwrite),
            )
        )

    @operation
    def exportToScene(self, sequence: Node, frame: int | None = None) -> Steps:
        """Return a new sequence of labelmap volumes or, for one frame, a labelmap volume."""
        result = self.result(sequence)
        series, affine = result.series, SceneSeries.localAffine(result.series)
        name = self.scene.GetUniqueNameByString("Kidney labels")
        if frame is not None:
            exported = volume = self.scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", name)
            fillVolume(volume, result.frameLabels(frame), affine)
            volume.SetAndObserveTransformNodeID(Browsing.proxyOf(series).GetTransformNodeID())
        else:
            exported = slicer.vtkMRMLSequenceNode()
            exported.SetName(name)
            Browsing.copyIndex(series, exported)
            for number in range(series.GetNumberOfDataNodes()):
                item = exported.SetDataNodeAtValue(
                    slicer.vtkMRMLLabelMapVolumeNode(), series.GetNthIndexValue(number)
                )
                fillVolume(item, result.frameLabels(number), affine)
                yield None
            requirePresent(self.scene, series, "series")
            volume = Browsing.follow(series, exported)
        volume.CreateDefaultDisplayNodes()
        volume.GetDisplayNode().SetAndObserveColorNodeID(self._colourTable().GetID())
        return exported

    @operation
    def saveTrainingCase(self, folder: Path | str, overwrite: bool = False) -> Steps:
        """Add the series and its reviewed frames to a folder of cases. Returns the case's folder."""
        result = self.result()
        series, labels = (
            (yield from SceneSeries.readSeries(result.series)),
            (yield from result.labels()),
        )
        write = partial(
            write_case, series, labels, result.reviewedFrames(), Path(folder), overwrite=overwrite
        )
        return (yield Job(jobs.call, "Writing", write))

    def _colourTable(self) -> Node:
        table = self.scene.AddNewNodeByClass("vtkMRMLColorTableNode", "Kidney colours")
        table.SetTypeToUser()
        table.SetNumberOfColors(len(NAMES) + 1)
        table.SetColor(0, "Background", 0, 0, 0, 0)
        for label, name in NAMES.items():
            table.SetColor(label, name, *(channel / 255 for channel in COLOURS[label]), 1)
        return table
