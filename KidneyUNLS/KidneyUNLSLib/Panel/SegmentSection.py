"""The Segment button, and the choice of kidneys beside it."""

from __future__ import annotations

from dataclasses import replace

from slicer.i18n import tr as _

from kidney_unls.core.labels import KIDNEY_CHOICES

from ..Scene.Nodes import Node
from .Controller import Controller
from .Section import Section, Snapshot, enable


class SegmentSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.on(self.ui.segmentButton, self._segment)
        self.on(self.ui.kidneysCombo, self._chooseKidneys, "activated(int)")

    def refresh(self, state: Snapshot) -> None:
        enable(state.whyNoInput, self.ui.segmentButton, self.ui.kidneysCombo)
        self.ui.kidneysCombo.currentIndex = list(KIDNEY_CHOICES).index(state.settings.kidneys)

    def _chooseKidneys(self) -> None:
        choice = list(KIDNEY_CHOICES)[self.ui.kidneysCombo.currentIndex]
        self.logic.settings = replace(self.logic.settings, kidneys=choice)

    def _segment(self) -> None:
        steps = self.logic.segment.steps(replaceEarlier=True)
        self.controller.start(_("Segmenting"), steps, self._onSegmented)

    def _onSegmented(self, result: Node) -> None:
        logic = self.logic
        logic.showOverlay(None)
        logic.setUpViews()
        frame = logic.frame

        def onMeasured(nothing: None) -> None:
            if logic.resultNode is result and logic.frame == frame:  # the user has not moved on
                logic.frame = logic.functionNodes().frame or 0
                self.controller.offerToWatch(None)

        # The results' section reports a failure, when it tries in its turn.
        steps = logic.updateFunction.steps()
        self.controller.start(
            _("Measuring function"), steps, onMeasured, lambda error: None, quiet=True
        )
