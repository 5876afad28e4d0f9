"""Everything that the panel does, as calls that need no GUI."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Concatenate

from kidney_unls.core.arrays import Array
from kidney_unls.core.segmentation import Settings

from .Operations import (
    Contouring,
    Correcting,
    Displaying,
    Drawing,
    Exporting,
    Loading,
    Measuring,
    Probing,
    Reviewing,
    Segmenting,
    Worklist,
)
from .Operations.Session import Display, Session, WorklistState
from .Operations.Steps import Steps, run
from .Scene.FunctionNodes import FunctionNodes
from .Scene.Nodes import Node
from .Scene.Result import Result
from .Scene.Roles import SERIES
from .Scene.SceneSeries import SceneSeries


class Operation[**P, T]:
    """A long call. It returns when it is done; `steps` gives the same work to run bit by bit."""

    def __init__(self, steps: Callable[P, Steps[T]], afterwards: Callable[[], None] | None) -> None:
        self.steps, self._afterwards = steps, afterwards

    def __call__(self, *arguments: P.args, **options: P.kwargs) -> T:
        value = run(self.steps(*arguments, **options))
        if self._afterwards is not None:
            self._afterwards()
        return value


class KidneyUNLSLogic:
    """The module's calls on one scene. All Logics on a scene share its state."""

    def __init__(self, scene: Node) -> None:
        self.scene, self._session = scene, Session.of(scene)
        quick, long, correction = self._quick, self._long, partial(self._long, corrects=True)

        self.loadSeries = long(Loading.loadSeries)
        self.examOf = quick(Loading.examOf)
        self.loadSample = long(Loading.loadSample)
        self.addSeries = long(Loading.addSeries)
        self.selectSeries = long(Loading.selectSeries)
        self.selectResult = quick(Loading.selectResult)
        self.followViews = quick(Loading.followViews)
        self.placeUnder = quick(Loading.placeUnder)
        self.setFrameTimes = quick(Loading.setFrameTimes)

        self.segment = long(Segmenting.segment)
        self.runNetwork = long(Segmenting.runNetwork)
        self.settle = long(Segmenting.settle)
        self.startContour = quick(Segmenting.startContour)
        self.evolve = long(Segmenting.evolve)

        self.segmentContour = correction(Contouring.segmentContour)
        self.refine = correction(Contouring.refine)
        self.offerContour = long(Contouring.offerContour)
        self.previewContour = long(Contouring.previewContour)
        self.watch = long(Contouring.watch)
        self.kidneyContour = quick(Contouring.kidneyContour)
        self.showContours = quick(Contouring.showContours)

        self.outlineCurve = correction(Correcting.outlineCurve)
        self.discardOutline = quick(Correcting.discardOutline)
        self.correctOutline = correction(Correcting.correctOutline)
        self.spreadEdits = correction(Correcting.spreadEdits)
        self.removeKidney = correction(Correcting.removeKidney)
        self.relabel = correction(Correcting.relabel)
        self.undo = correction(Correcting.undo)

        self.inputNodes = quick(Reviewing.inputNodes)
        self.patientOf = quick(Reviewing.patientOf)
        self.whose = quick(Reviewing.whose)
        self.review = quick(Reviewing.review)
        self.nextDoubtfulFrame = quick(Reviewing.nextDoubtfulFrame)
        self.goToNextFlag = quick(Reviewing.goToNextFlag)
        self.setReviewed = quick(Reviewing.setReviewed)
        self.contactSheet = quick(Reviewing.contactSheet)
        self.curveAt = quick(Probing.curveAt)
        self.showCurveAt = quick(Probing.showCurveAt)

        self.openWorklist = long(Worklist.openWorklist)
        self.openStudy = long(Worklist.openStudy)
        self.saveStudy = long(Worklist.saveStudy)
        self.closeWorklist = long(Worklist.closeWorklist)

        self.measureFunction = long(Measuring.measureFunction)
        self.updateFunction = long(Measuring.updateFunction)
        self.replaceArtery = long(Measuring.replaceArtery)
        self.resetArtery = long(Measuring.resetArtery)
        self.setAcquisition = quick(Measuring.setAcquisition)

        self.inputInView = quick(Drawing.inputInView)
        self.setUpViews = quick(Displaying.setUpViews)
        self.showSlice = quick(Displaying.showSlice)
        self.goToKidney = quick(Displaying.goToKidney)
        self.showOverlay = quick(Displaying.showOverlay)
        self.showEnhancement = quick(Displaying.showEnhancement)
        self.showCompartments = quick(Displaying.showCompartments)
        self.showSurfaces = quick(Displaying.showSurfaces)
        self.showPlot = quick(Displaying.showPlot)
        self.showIterate = quick(Displaying.showIterate)
        self.updateDisplay = quick(Drawing.update)

        self.exportLabelmaps = correction(Exporting.exportLabelmaps)
        self.exportToScene = correction(Exporting.exportToScene)
        self.exportResults = long(Exporting.exportResults)
        self.saveTrainingCase = correction(Exporting.saveTrainingCase)
        self.setReportText = quick(Exporting.setReportText)
        self.writeFollowUp = long(Exporting.writeFollowUp)
        self.writeReport = long(Exporting.writeReport)

    @property
    def parameterNode(self) -> Node:
        return self._session.parameterNode

    @property
    def settings(self) -> Settings:
        return self._session.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._session.settings = settings

    @property
    def frame(self) -> int:
        """The number of the frame in view."""
        return self._session.series.frame

    @frame.setter
    def frame(self, frame: int) -> None:
        Displaying.showFrame(self._session, frame)

    @property
    def series(self) -> Node | None:
        """The sequence being worked on."""
        return self._session.node(SERIES)

    @property
    def images(self) -> SceneSeries:
        """That sequence's grid, times and notes."""
        return self._session.series

    @property
    def resultNode(self) -> Node | None:
        return self._session.resultNode

    @property
    def resultNodes(self) -> list[Node]:
        """All results of the current series."""
        return self._session.resultNodes

    @property
    def canSettle(self) -> bool:
        """Whether `runNetwork` has left something for `settle`."""
        return self.series is not None and self._session.examined is not None

    @property
    def display(self) -> Display:
        return self._session.display

    @property
    def worklist(self) -> WorklistState | None:
        return self._session.worklist

    def result(self, sequence: Node | None = None) -> Result:
        """A result by its sequence; by default the current one."""
        return self._session.result(sequence)

    def labels(self, sequence: Node | None = None) -> Array:
        """A result's labels (frame, k, j, i) as they are shown."""
        return self.result(sequence).state.outlines.unpack().labels

    def functionNodes(self, sequence: Node | None = None) -> FunctionNodes:
        return self._session.function(self.result(sequence))

    def _quick[**P, T](self, function: Callable[Concatenate[Session, P], T]) -> Callable[P, T]:
        return function.__get__(self._session)

    def _long[**P, T](
        self, function: Callable[Concatenate[Session, P], Steps[T]], corrects: bool = False
    ) -> Operation[P, T]:
        operation = Operation(self._quick(function), self._followFunction if corrects else None)
        update_wrapper(operation, operation.steps, updated=())
        return operation

    def _followFunction(self) -> None:
        """Once measured, function follows every correction."""
        if self.resultNode is not None and self.functionNodes().frame is not None:
            self.updateFunction()
