"""Stepping through a folder of studies, saving each review in the study's results folder."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.io.layout import SUMMARY
from kidney_unls.worker import file_jobs, worklist_jobs
from kidney_unls.worker.worklist_jobs import Review, Study

from ..Scene.Nodes import Node
from ..Scene.Result import Result
from ..Scene.SceneSeries import SceneSeries
from . import Correcting, Loading, Measuring, Segmenting
from .Session import Session, WorklistState
from .Steps import Steps, job

_NOTES = "Acquisition", "Report"


def openWorklist(session: Session, studies: Path | str, results: Path | str) -> Steps[list[Study]]:
    """List a folder of studies, flagged ones first. `results` is new, or a batch's output."""
    listed = yield from job(worklist_jobs.studies, Path(studies), Path(results))
    yield from closeWorklist(session)
    session.worklist = WorklistState(listed)
    return listed


def openStudy(session: Session, number: int) -> Steps[Node]:
    """Save the open study and take it out of the scene; then open another. Returns its result."""
    yield from _leave(session)
    worklist = _current(session)
    study, worklist.number = worklist.studies[number], number
    images = yield from job(worklist_jobs.series_of, study)
    worklist.series = yield from Loading.addSeries(session, images, study.source.name)
    series = SceneSeries(worklist.series)
    yield from Loading.send(session, series)
    made, review = yield from job(worklist_jobs.result_of, study, session.settings)
    result = session.result((yield from Segmenting.addResult(session, series, made)))
    if review is not None:
        result.markComputed(review.computed)
        result.setReviewed(review.reviewed, True)
        for subject, notes in review.notes.items():
            series.setNotes(subject, notes)
        if review.edits is not None:
            session.function(result).setEdits(review.edits, review.frame or 0)
    worklist.opened = result.node
    yield from Measuring.updateFunction(session, result.node)
    if review is None and (result.evidence.flags or session.function(result).flags):
        worklist.studies[number] = replace(study, status="doubtful")
    worklist.saved = None if review is None else _work(session, result)
    return result.node


def saveStudy(session: Session) -> Steps[None]:
    """Write the open study's results, if there are none yet or the user has changed anything."""
    worklist = _current(session)
    if worklist.series is None or worklist.series.GetScene() is None:
        return
    Loading.switchTo(session, worklist.series)
    study = worklist.studies[worklist.number]
    if session.resultNode is None or (
        worklist.opened is None and (study.results / SUMMARY).exists()
    ):
        return  # stored results that were never shown are never replaced
    yield from Correcting.applyPending(session, result := session.result())
    yield from Measuring.updateFunction(session, result.node)
    if _work(session, result) == worklist.saved:
        return
    outlines, function = yield from Measuring.measure(session, result)
    extras, reading = yield from job(worklist_jobs.options_of, study)
    state, series, nodes = result.state, result.series, session.function(result)
    notes = {subject: series.notes(subject) for subject in _NOTES}
    review = Review(
        outlines.checksums,
        state.computed,
        result.reviewedFrames(),
        notes,
        nodes.frame,
        nodes.edits(),
    )
    work = _work(session, result)
    yield from job(
        file_jobs.results, outlines, function, series.affine, study.results, extras, True, reading
    )
    yield from job(worklist_jobs.write_review, study, state.stored, review)
    worklist.saved = work
    worklist.studies[worklist.number] = replace(
        study, status="reviewed" if outlines.reviewed else "saved"
    )


def closeWorklist(session: Session) -> Steps[None]:
    """Save the open study, which stays in the scene, and forget the list."""
    if session.worklist is not None:
        yield from saveStudy(session)
    session.worklist = None


def _current(session: Session) -> WorklistState:
    if session.worklist is None:
        raise KidneyUNLSError("Open a worklist first.")
    return session.worklist


def _work(session: Session, result: Result) -> object:
    """All that saving would keep."""
    series = result.series
    return (
        session.function(result).inputs(),
        result.reviewedFrames(),
        series.notes("Report"),
        result.state.stored,
    )


def _leave(session: Session) -> Steps[None]:
    """A study stays in the scene if it holds more than was saved, such as a second result."""
    yield from saveStudy(session)
    worklist = _current(session)
    series, worklist.series, worklist.opened = worklist.series, None, None
    if series is None or series.GetScene() is None or worklist.saved is None:
        return
    worklist.saved = None
    if (
        SceneSeries(series).browser.GetNumberOfSynchronizedSequenceNodes() == 1
        and session.resultNode
    ):
        result = session.result()
        Loading.switchTo(session, None)
        session.function(result).remove()
        result.remove()
        SceneSeries(series).remove()
        session.origins.pop(series, None)
