"""The module's state, in a parameter node that is saved with the scene."""

from __future__ import annotations

import json
from dataclasses import asdict

import slicer

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.segmentation import Evidence, Settings
from kidney_unls.io.evidence import load_evidence

from .Nodes import Node, removeNode, storeBytes, storedBytes
from .Operations import InProcessRunner, Runner
from .Result import EVIDENCE, Result

FORMAT_VERSION = 1
_MODULE = "KidneyUNLS"
# The parameter node's references.
SERIES, RESULT, START_CONTOUR, OUTLINE, OVERLAY, FRONT = (
    "Series",
    "Result",
    "StartContour",
    "Outline",
    "Overlay",
    "Front",
)


class State:
    """What every part of the Logic shares."""

    def __init__(self, scene: Node, runner: Runner | None = None) -> None:
        self.scene, self.runner = scene, runner or InProcessRunner()
        self._results: dict[Node, Result] = {}
        self._examined: tuple[Node, Evidence] | None = None

    @property
    def parameterNode(self) -> Node:
        node = self.scene.GetSingletonNode(_MODULE, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(_MODULE)
            node.SetModuleName(_MODULE)
            node.SetAttribute("ModuleName", _MODULE)
            node.SetName(_MODULE)
            node = self.scene.AddNode(node)
        if int(node.GetParameter("FormatVersion") or 0) > FORMAT_VERSION:
            raise KidneyUNLSError(
                "This scene was saved by a newer version of KidneyUNLS. Update the extension."
            )
        node.SetParameter("FormatVersion", str(FORMAT_VERSION))
        return node

    def node(self, role: str) -> Node | None:
        return self.parameterNode.GetNodeReference(role)

    def setNode(self, role: str, node: Node | None) -> None:
        self.parameterNode.SetNodeReferenceID(role, node and node.GetID())

    @property
    def settings(self) -> Settings:
        return Settings(**json.loads(self.parameterNode.GetParameter("Settings") or "{}"))

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.parameterNode.SetParameter("Settings", json.dumps(asdict(settings)))

    @property
    def series(self) -> Node:
        """The sequence being worked on."""
        if (series := self.node(SERIES)) is None:
            raise KidneyUNLSError("Choose a series first.")
        return series

    def result(self, sequence: Node | None = None) -> Result:
        """A result by its sequence; by default the current one."""
        sequence = sequence or self.node(RESULT)
        self._results = {
            node: one for node, one in self._results.items() if node.GetScene() is not None
        }
        if sequence not in self._results:
            self._results[sequence] = Result(sequence)
        return self._results[sequence]

    @property
    def examined(self) -> Evidence | None:
        """The network's last run, until it becomes a result."""
        if (node := self.node(EVIDENCE)) is None:
            return None
        if self._examined is None or self._examined[0] is not node:
            self._examined = node, load_evidence(storedBytes(self.parameterNode, EVIDENCE) or b"")
        return self._examined[1]

    @property
    def evidence(self) -> Evidence | None:
        """What the overlay and the level set work from."""
        return self.examined or (self.result().evidence if self.node(RESULT) else None)

    def _setExamined(self, examined: tuple[Evidence, bytes] | None) -> None:
        removeNode(self.node(EVIDENCE))
        if examined is not None:
            storeBytes(self.parameterNode, EVIDENCE, examined[1])
        self._examined = examined and (self.node(EVIDENCE), examined[0])
