"""Puts the sections together, and keeps them in step with the scene."""

from __future__ import annotations

from typing import Any

import vtk

from kidney_unls.core.errors import KidneyUNLSError

from ..Logic import KidneyUNLSLogic
from .AcquisitionSection import AcquisitionSection
from .AdvancedSection import AdvancedSection
from .ContactSheet import ContactSheet
from .ContourTools import ContourTools
from .Controller import Controller
from .ExportSection import ExportSection
from .KidneysSection import KidneysSection
from .ReportSection import ReportSection
from .ResultsSection import ResultsSection
from .ReviewSection import ReviewSection
from .Section import Snapshot
from .SegmentSection import SegmentSection
from .SeriesSection import SeriesSection
from .Shortcuts import Shortcuts
from .WorklistSection import WorklistSection

_RETRY_MS = 100
_MODIFIED = vtk.vtkCommand.ModifiedEvent


class Panel:
    def __init__(self, ui: Any, logic: KidneyUNLSLogic) -> None:
        self.ui, self.logic = ui, logic
        self.controller = controller = Controller(ui, logic, self._refresh)
        self._sections = [
            SeriesSection(controller),
            SegmentSection(controller),
            kidneys := KidneysSection(controller),
            ReviewSection(controller),
            ContourTools(controller),
            ContactSheet(controller),
            WorklistSection(controller),
            ResultsSection(controller),
            ExportSection(controller),
            ReportSection(controller),
            AcquisitionSection(controller),
            AdvancedSection(controller),
        ]
        self._shortcuts = Shortcuts(controller, kidneys)
        ui.cancelButton.connect("clicked()", controller.runner.cancel)
        scene = logic.scene
        controller.watch("scene", scene, scene.StartCloseEvent, self._onSceneClosing)
        for event in (scene.EndBatchProcessEvent, scene.NodeAddedEvent, scene.NodeRemovedEvent):
            controller.watch("scene", scene, event, controller.refreshSoon)
        self._refresh()

    def enter(self) -> None:
        self.controller.entered = True
        self._shortcuts.enable(True)
        self.controller.runner.startWorker()
        self.controller.refreshSoon()

    def exit(self) -> None:
        self.controller.entered = False
        self._shortcuts.enable(False)
        self.controller.player.stop()
        self.controller.stopPlacing()
        self.controller.refreshSoon()

    def cleanup(self) -> None:
        self.exit()
        self.controller.cleanup()

    def _refresh(self) -> None:
        controller, scene = self.controller, self.logic.scene
        if scene.IsBatchProcessing() or controller.refreshing:
            controller.refreshSoon(_RETRY_MS)
            return
        state = Snapshot(controller.runner.busy)
        controller.refreshing = True
        try:
            self._read(state)
        except KidneyUNLSError as error:
            state.fault = str(error)
        try:
            self.ui.progressRow.visible, self.ui.researchLabel.visible = state.busy, not state.busy
            for section in self._sections:
                section.refresh(state)
        finally:
            controller.refreshing = False
        for section in self._sections:
            if controller.entered and controller.runner.task is None:
                section.idle(state)

    def _read(self, state: Snapshot) -> None:
        logic, controller = self.logic, self.controller
        watched = [
            logic.parameterNode,
            logic.series and logic.images.browser,
            *logic.scene.GetNodesByClass("vtkMRMLSliceNode"),
            *logic.scene.GetNodesByClass("vtkMRMLSliceCompositeNode"),
        ]
        state.readable = True
        for number, node in enumerate(watched):
            controller.watch(f"state {number}", node, _MODIFIED, controller.refreshSoon)
        if controller.entered and not state.busy:
            logic.followViews()
        logic.updateDisplay()
        state.settings, state.input = logic.settings, logic.inputInView()
        if logic.series is not None:
            state.series = logic.images
            state.times = state.series.times[0]
        if logic.resultNode is not None:
            state.review, state.function = logic.review(), logic.functionNodes()
            state.measured = state.function.isCurrent

    def _onSceneClosing(self) -> None:
        self.controller.player.stop()
        self.controller.runner.abandon()
        self.controller.runner.forgetImages()
