"""The module's state in one scene, which every Logic on that scene shares."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import slicer

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.patient import Patient
from kidney_unls.core.segmentation import Evidence, Settings
from kidney_unls.io.evidence import load_evidence
from kidney_unls.worker.worklist_jobs import Study

from ..Scene.FunctionNodes import FunctionNodes
from ..Scene.Guard import guard
from ..Scene.Migration import migrate
from ..Scene.Nodes import Node, storedBytes
from ..Scene.Result import SERIES as SERIES_OF_RESULT
from ..Scene.Result import Result
from ..Scene.Roles import EVIDENCE, MODULE, RESULT, SERIES, parameterNodeOf, resultNodes
from ..Scene.SceneSeries import SceneSeries

FORMAT_VERSION = 2
# The parameter node's references to what is only displayed.
OVERLAY, FRONT = "Overlay", "Front"


@dataclass(frozen=True)
class Origin:
    """Where a series came from. It may name the patient, so it is never saved."""

    name: str = ""  # of the file or folder
    patient: Patient | None = None
    dicomImages: Any = None
    files: tuple[Path, ...] = ()
    exam: Any = None  # what `loadSeries` was given


@dataclass
class Display:
    """What the user has asked to see."""

    overlay: str | None = None
    compartments: bool = False
    surfaces: bool = False
    replaced: int | None = None  # the kidney that the level set's front stands in for; 0 for all
    drawn: dict[str, object] = field(default_factory=dict)  # what each part was last drawn for


@dataclass
class WorklistState:
    studies: list[Study]
    number: int = 0  # of the open one
    series: Node | None = None  # its sequence
    opened: Node | None = None  # its result, once that shows all that was stored
    saved: object = None  # the work that its folder holds


class Session:
    def __init__(self, scene: Node) -> None:
        self.scene, self.display = scene, Display()
        self.worklist: WorklistState | None = None
        self.origins: dict[Node, Origin] = {}
        self._results: dict[Node, tuple[Result, FunctionNodes]] = {}
        self._examined: tuple[Node, Evidence] | None = None
        guard(scene)
        scene.AddObserver(scene.EndCloseEvent, lambda *_: self._forget())

    @classmethod
    def of(cls, scene: Node) -> Session:
        if not isinstance(getattr(scene, "kidneyUNLSSession", None), cls):
            scene.kidneyUNLSSession = cls(scene)
        return scene.kidneyUNLSSession

    @property
    def parameterNode(self) -> Node:
        node = parameterNodeOf(self.scene)
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(MODULE)
            node.SetModuleName(MODULE)
            node.SetAttribute("ModuleName", MODULE)
            node.SetName(MODULE)
            node = self.scene.AddNode(node)
        version = int(node.GetParameter("FormatVersion") or 0)
        if version > FORMAT_VERSION:
            raise KidneyUNLSError(
                "This scene was saved by a newer version of KidneyUNLS. Update the extension."
            )
        if version < FORMAT_VERSION:
            node.SetParameter("FormatVersion", str(FORMAT_VERSION))
            for result in resultNodes(self.scene):
                self.result(result)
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
        self.parameterNode.SetParameter("Settings", json.dumps(asdict(settings), default=str))

    @property
    def series(self) -> SceneSeries:
        """The one being worked on."""
        if (node := self.node(SERIES)) is None:
            raise KidneyUNLSError("Choose a series first.")
        return SceneSeries(node)

    @property
    def resultNode(self) -> Node | None:
        """The current result, if it is one of the current series."""
        return node if (node := self.node(RESULT)) in self.resultNodes else None

    @property
    def resultNodes(self) -> list[Node]:
        """Those of the current series."""
        series, nodes = self.node(SERIES), resultNodes(self.scene)
        return [n for n in nodes if series and n.GetNodeReference(SERIES_OF_RESULT) is series]

    def result(self, node: Node | None = None) -> Result:
        """A result by its sequence; by default the current one."""
        node = node or self.resultNode
        if node not in self._results:
            self.keep(Result(node))
        return self._results[node][0]

    def function(self, result: Result) -> FunctionNodes:
        return self._results[result.node][1]

    def keep(self, result: Result) -> None:
        self._results = {n: one for n, one in self._results.items() if n.GetScene() is not None}
        self._results[result.node] = result, FunctionNodes(result)
        migrate(*self._results[result.node])

    @property
    def examined(self) -> Evidence | None:
        """The network's last run, until it becomes a result."""
        if (node := self.node(EVIDENCE)) is None:
            return None
        if self._examined is None or self._examined[0] is not node:
            if (stored := storedBytes(self.parameterNode, EVIDENCE)) is None:
                return None
            self._examined = node, load_evidence(stored)
        return self._examined[1]

    @property
    def evidence(self) -> Evidence | None:
        """What the overlay and the level set work from."""
        if self.node(SERIES) is None:
            return None
        return self.examined or (self.result().evidence if self.resultNode else None)

    def _forget(self) -> None:
        self.worklist = None
        self.display, self.origins, self._results, self._examined = Display(), {}, {}, None
