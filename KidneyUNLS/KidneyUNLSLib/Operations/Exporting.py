"""Exports. Each holds the outlines as they are shown, with any waiting curve applied."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

import slicer

from kidney_unls.core.labels import COLOURS, NAMES
from kidney_unls.worker import file_jobs

from ..Scene import Browsing
from ..Scene.Nodes import Node, fillVolume, fractions, freeName, referenced, requirePresent
from ..Scene.Result import Result
from . import Correcting, Loading, Measuring, Reviewing
from .Session import Session
from .Steps import Steps, job


def exportLabelmaps(
    session: Session,
    sequence: Node | None,
    path: Path | str,
    frame: int | None = None,
    overwrite: bool = False,
) -> Steps[list[Path]]:
    """Write the outlines on the input's grid. Returns the files written."""
    result = yield from _prepared(session, sequence)
    outlines, affine = result.state.outlines, result.series.affine
    return (yield from job(file_jobs.labelmaps, outlines, affine, Path(path), frame, overwrite))


def exportToScene(session: Session, sequence: Node | None, frame: int | None = None) -> Steps[Node]:
    """Return a new sequence of labelmap volumes or, for one frame, a labelmap volume."""
    result = session.result(sequence)
    yield from Correcting.applyPending(session, result)
    yield from result.read()
    series, scene = result.series, session.scene
    name = freeName(scene, f"Kidney labels {series.tag}".strip())
    if frame is not None:
        labels = result.frameLabels(frame)
        exported = volume = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", name)
        fillVolume(volume, labels, series.affine)
    else:
        exported = slicer.vtkMRMLSequenceNode()
        exported.SetName(name)
        Browsing.copyIndex(series.node, exported)
        for number, cropped in enumerate(result.state.outlines.frames):
            value = series.node.GetNthIndexValue(number)
            item = exported.SetDataNodeAtValue(slicer.vtkMRMLLabelMapVolumeNode(), value)
            fillVolume(item, cropped.whole(series.shape), series.affine)
            yield None
        requirePresent(series.node, "series")
        volume = Browsing.follow(series.node, scene.AddNode(exported))
    series.place(exported, volume)
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAndObserveColorNodeID(_colourTable(session).GetID())
    return exported


def saveTrainingCase(session: Session, folder: Path | str, overwrite: bool = False) -> Steps[Path]:
    """Add the series and its reviewed frames to a folder of cases. Returns the case's folder."""
    result = yield from _prepared(session, None)
    outlines, reviewed = result.state.outlines, result.reviewedFrames()
    return (yield from job(file_jobs.training_case, outlines, reviewed, Path(folder), overwrite))


def exportResults(
    session: Session, folder: Path | str, overwrite: bool = False, extras: Collection[str] = ()
) -> Steps[Path]:
    """Write what `kidney-unls segment` writes; `extras` are the choices of its `--save`."""
    result = yield from _prepared(session, None)
    measured = yield from Measuring.measure(session, result)
    yield from job(
        file_jobs.results, *measured, result.series.affine, Path(folder), extras, overwrite
    )
    return Path(folder)


def setReportText(session: Session, /, **texts: str | bool) -> None:
    """Keep the report's `label`, `reader`, `impression` or `identified` with this series."""
    series = session.series
    series.setNotes("Report", series.notes("Report") | texts)


def writeReport(
    session: Session, path: Path | str, label: str | None = None, overwrite: bool = False
) -> Steps[Path]:
    """Measure afresh, so that the report shows what is in the scene, and write it."""
    result = yield from _prepared(session, None)
    series = result.series
    texts = series.notes("Report") | ({} if label is None else {"label": label})
    patient = Reviewing.patientOf(session, series.node) if texts.pop("identified", False) else None
    measured = yield from Measuring.measure(session, result)
    options = {"patient": patient, "overwrite": overwrite, **texts}
    return (yield from job(file_jobs.report, *measured, Path(path), options))


def writeFollowUp(
    session: Session, others: Sequence[Path | str], path: Path | str, overwrite: bool = False
) -> Steps[Path]:
    """Compare the current result with the results folders of the patient's other studies."""
    measured = yield from Measuring.measure(session, (yield from _prepared(session, None)))
    return (yield from job(file_jobs.follow_up, *measured, others, Path(path), overwrite))


def _prepared(session: Session, sequence: Node | None) -> Steps[Result]:
    result = session.result(sequence)
    yield from Correcting.applyPending(session, result)
    yield from Loading.sendImagesOf(session, result)
    return result


def _colourTable(session: Session) -> Node:
    table = referenced(session.parameterNode, "Colours", "vtkMRMLColorTableNode", "Kidney colours")
    table.SetTypeToUser()
    table.SetNumberOfColors(len(NAMES) + 1)
    table.SetColor(0, "Background", 0, 0, 0, 0)
    for label, name in NAMES.items():
        table.SetColor(label, name, *fractions(COLOURS[label]), 1)
    return table
