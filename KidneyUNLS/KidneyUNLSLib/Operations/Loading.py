"""Getting a series into the scene, choosing one, and sending its images to the worker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.series import Series
from kidney_unls.core.times import user_times
from kidney_unls.evaluation.phantom import simulate_series
from kidney_unls.io.placement import doubt_about
from kidney_unls.worker import file_jobs, jobs

from ..Scene import Browsing, Hierarchy, Inputs, Views
from ..Scene.Nodes import Node, removeNode, voxelsOf
from ..Scene.Result import Result
from ..Scene.Roles import EVIDENCE, RESULT, SERIES, START_CONTOUR
from ..Scene.SceneSeries import FINGERPRINT, SceneSeries
from . import Drawing
from .Session import FRONT, Origin, Session
from .Steps import Steps, job


def loadSeries(
    session: Session, path: Path | str | Sequence[Any], series: Any = None
) -> Steps[Node]:
    """Read a folder, a file or a list of files into the scene. Returns the sequence of its frames."""
    read = yield from job(file_jobs.read, path, series)
    name = Path(path).name if isinstance(path, Path | str) else ""
    node = yield from addSeries(session, read, name)
    session.origins[node] = replace(session.origins[node], exam=path)
    return node


def examOf(session: Session, sequence: Node) -> Any:
    """What `loadSeries` read the sequence from, if it did so in this run of Slicer."""
    return session.origins.get(sequence, Origin()).exam


def loadSample(session: Session) -> Steps[Node]:
    """Add a simulated series to the scene. Returns its sequence."""
    phantom = yield from job(
        jobs.call, "Simulating the sample", partial(simulate_series, protocol=True)
    )
    return (yield from addSeries(session, phantom.series))


def addSeries(session: Session, series: Series, whose: str = "") -> Steps[Node]:
    """Add a `kidney_unls.Series`. `whose` is shown, and never saved. Returns its sequence."""
    added = yield from _add(session, series, whose)
    switchTo(session, added.node)
    return added.node


def selectSeries(session: Session, node: Node | None = None) -> Steps[Node]:
    """Work on a sequence, a MultiVolume or a volume; by default, on what the views show.

    Returns the sequence of its frames.
    """
    node = node or Drawing.inputInView(session)
    if node is None or node.GetScene() is None:
        raise KidneyUNLSError("Choose a series first.")
    sequence = node if node.IsA("vtkMRMLSequenceNode") else Browsing.sequenceBehind(node)
    sequence = sequence or (yield from _copyOf(session, node))
    switchTo(session, sequence)
    return sequence


def selectResult(session: Session, sequence: Node | None) -> None:
    """Show this result on its series, and hide the others."""
    if sequence is not None:
        switchTo(session, session.result(sequence).series.node)
    session.setNode(RESULT, sequence)
    Drawing.update(session)


def followViews(session: Session) -> None:
    """Leave the series if the views have gone over to other images."""
    node = Drawing.inputInView(session)
    if node is not session.node(SERIES):
        switchTo(session, node if node and node.IsA("vtkMRMLSequenceNode") else None)


def switchTo(session: Session, sequence: Node | None) -> None:
    if sequence is not None:
        Views.setBackground(SceneSeries(sequence))
    if sequence is not session.node(SERIES):
        for role in (EVIDENCE, START_CONTOUR, FRONT):
            removeNode(session.node(role))
        session.setNode(SERIES, sequence)
        session.setNode(RESULT, next(reversed(session.resultNodes), None))
    Drawing.update(session)


def placeUnder(session: Session, sequence: Node, item: int) -> None:
    """Move a series' folder under an item of the Data tree, such as a study."""
    Hierarchy.moveFolder(sequence, item)


def setFrameTimes(session: Session, seconds: float | Sequence[float] | str | None) -> None:
    """The step between frames, or every frame's time; None goes back to the series' own."""
    series = session.series
    series.setUserTimes(None if seconds is None else user_times(seconds, series.shape[0]))


def send(session: Session, series: SceneSeries, affine: Array | None = None) -> Steps[None]:
    """Make these the images that the next jobs work on; by default, placed as they are shown."""
    if affine is None:
        affine = series.worldAffine
        if doubt := doubt_about(affine):
            raise KidneyUNLSError(f"This series cannot be used. {doubt}")
    origin = session.origins.get(series.node, Origin())
    key = series.stamp, affine.tobytes(), len(origin.files)
    if not (yield from job(jobs.holds, key)):
        images = yield from series.read(affine)
        images = replace(images, dicom_images=origin.dicomImages, source_files=origin.files)
        yield from job(jobs.hold, key, images)


def sendImagesOf(session: Session, result: Result) -> Steps[None]:
    """Send a result's images, placed as when it was made, and read its frames."""
    yield from result.read()
    yield from send(session, result.series, result.evidence.affine)


def _add(
    session: Session, series: Series, whose: str, source: Node | None = None
) -> Steps[SceneSeries]:
    added = yield from SceneSeries.add(session.scene, series, source)
    origin = Origin(whose, series.patient, series.dicom_images, series.source_files)
    # A reopened scene learns again where its copy of the same images came from.
    for node in session.scene.GetNodesByClass("vtkMRMLSequenceNode"):
        if node.GetAttribute(FINGERPRINT) == series.fingerprint:
            session.origins.setdefault(node, origin)
    return added


def _copyOf(session: Session, volume: Node) -> Steps[Node]:
    """A sequence with the volume's frames; read from its files, if Slicer has misread those."""
    series = held = Inputs.readVolume(volume)
    if (file := Inputs.fileOfStackedFrames(volume)) is not None:
        series = yield from job(file_jobs.read, file)
    elif (file := Inputs.niftiFileOf(volume)) is not None:
        unchanged = None if volume.GetModifiedSinceRead() else voxelsOf(volume.GetImageData())
        series = (yield from job(file_jobs.read_again, file, unchanged)) or held
    if volume.GetScene() is None:
        raise KidneyUNLSError("The volume is no longer in the scene.")
    copies = (SceneSeries(copy) for copy in Inputs.copiesOf(volume))
    same = (c for c in copies if c.node.GetAttribute(FINGERPRINT) == series.fingerprint)
    copy = next((c for c in same if np.allclose(c.affine, series.affine)), None)
    copy = copy or (yield from _add(session, series, "", volume))
    # The warp that the DICOM module gives to stacked frames has no inverse, and would hang the views.
    transform = volume.GetParentTransformNode()
    stacked = series.pixels.shape[1] != volume.GetImageData().GetDimensions()[2]
    if transform is None or not stacked or transform.IsTransformToWorldLinear():
        copy.proxy.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    return copy.node
