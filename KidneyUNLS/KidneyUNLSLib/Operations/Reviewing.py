"""Where the reading stands: whose series it is, what is flagged, and what is reviewed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from kidney_unls.core.flags import QualityFlag
from kidney_unls.core.patient import Patient

from ..Scene import Hierarchy, Inputs, Views
from ..Scene.Nodes import Node
from ..Scene.OutlineCurve import OutlineCurve
from ..Scene.Roles import findProxy
from ..Scene.SceneSeries import SOURCE
from ..Scene.Tiles import Tile, tiles
from . import Displaying
from .Session import Origin, Session


@dataclass(frozen=True)
class Review:
    labels: list[int]  # of the kidneys
    corrected: bool
    frames: int
    reviewed: list[int]
    doubtful: list[int]  # flagged frames that are not yet reviewed
    flags: list[QualityFlag]  # but for those on reviewed frames
    painted: list[int]  # frames whose painting is not yet spread
    curve: OutlineCurve | None
    canUndo: bool

    @property
    def mayMissAKidney(self) -> bool:
        return not self.labels or any(one.flag.answered_by for one in self.flags)


def review(session: Session) -> Review:
    """The state of the current result."""
    result = session.result()
    evidence, painted, reviewed = result.evidence, result.state.painted, result.reviewedFrames()
    return Review(
        labels=[kidney.label for kidney in evidence.kidneys],
        corrected=evidence.corrected or bool(painted),
        frames=evidence.shape[0],
        reviewed=reviewed,
        doubtful=sorted(set(evidence.doubtful_frames) - set(reviewed)),
        flags=[flag for flag in evidence.flags if flag.frame not in reviewed],
        painted=painted,
        curve=OutlineCurve.of(result),
        canUndo=bool(result.history),
    )


def nextDoubtfulFrame(session: Session) -> int | None:
    """The next one after the frame in view that is not yet reviewed, wrapping round."""
    frames, shown = review(session).doubtful, session.series.frame
    return next((frame for frame in frames if frame > shown), next(iter(frames), None))


def goToNextFlag(session: Session) -> None:
    """Show the next flagged frame, and the kidney that is flagged on it."""
    if (frame := nextDoubtfulFrame(session)) is not None:
        Displaying.showFrame(session, frame)
    flags = [flag for flag in review(session).flags if flag.frame in (frame, None)]
    flags.sort(key=lambda flag: (flag.frame is None, flag.label is None))
    Displaying.goToKidney(session, flags[0].label if flags else None)


def setReviewed(
    session: Session, reviewed: bool = True, frames: Iterable[int] | None = None
) -> None:
    """Mark frames, by default all, as checked by the user."""
    result = session.result()
    result.setReviewed(range(result.evidence.shape[0]) if frames is None else frames, reviewed)


def contactSheet(session: Session, slices: bool = False) -> list[Tile]:
    """Pictures of every frame on the slice in view, or of the `slices` on the frame in view."""
    result = session.result()
    return tiles(result, None if slices else Views.sliceInView(result.series)[1])


def inputNodes(session: Session) -> list[Node]:
    """Each series in the scene, once."""
    return Inputs.inputNodes(session.scene)


def patientOf(session: Session, node: Node) -> Patient | None:
    """From the DICOM headers, while the files or the DICOM module's study are at hand."""
    shown = findProxy(node) if node.IsA("vtkMRMLSequenceNode") else None
    above = (Hierarchy.patientAbove(one) for one in (node, shown) if one is not None)
    return session.origins.get(node, Origin()).patient or next(filter(None, above), None)


def whose(session: Session, node: Node) -> str:
    """The patient's name and the study's date, or else the file's name. For the screen only."""
    if (patient := patientOf(session, node)) is not None and (patient.name or patient.id):
        return ", ".join(map(str, filter(None, [patient.name or patient.id, patient.study_date])))
    source = node.GetNodeReference(SOURCE)
    return source.GetName() if source else session.origins.get(node, Origin()).name
