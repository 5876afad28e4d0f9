"""The Data tree: one folder for each series, and whose study a node lies under."""

from __future__ import annotations

from contextlib import suppress
from datetime import date
from uuid import uuid4

from kidney_unls.core.patient import Patient

from .Nodes import Node
from .Roles import itemsWith, treeOf

_FOLDER = "KidneyUNLS.Folder"  # on a series and on its folder, with the same value


def fileUnder(series: Node, beside: Node, *nodes: Node) -> int:
    """Put nodes in the series' folder, which is made next to `beside`. Returns the folder."""
    tree = treeOf(series.GetScene())
    if not series.GetAttribute(_FOLDER):
        series.SetAttribute(_FOLDER, uuid4().hex)
    key, folders = series.GetAttribute(_FOLDER), itemsWith(tree, _FOLDER)
    folder = next((item for item in folders if tree.GetItemAttribute(item, _FOLDER) == key), None)
    if folder is None:
        item = tree.GetItemByDataNode(beside)
        parent = tree.GetItemParent(item) if item else tree.GetSceneItemID()
        folder = tree.CreateFolderItem(parent, f"KidneyUNLS {series.GetName()}")
        tree.SetItemAttribute(folder, _FOLDER, key)
    for node in nodes:
        if not (item := tree.GetItemByDataNode(node)):
            tree.CreateItem(folder, node)
        elif tree.GetItemParent(item) != folder:
            tree.SetItemParent(item, folder)
    return int(folder)


def moveFolder(series: Node, parent: int) -> None:
    treeOf(series.GetScene()).SetItemParent(fileUnder(series, series), parent)


def removeIfEmpty(scene: Node, folder: int) -> None:
    tree = treeOf(scene)
    if not tree.GetNumberOfItemChildren(folder):
        tree.RemoveItem(folder)


def patientAbove(node: Node) -> Patient | None:
    """What the DICOM module has put in the tree above this node."""
    tree = treeOf(node.GetScene())
    if not (item := tree.GetItemByDataNode(node)):
        return None

    def value(level: str, tag: str) -> str:
        ancestor = tree.GetItemAncestorAtLevel(item, level)
        return tree.GetItemAttribute(ancestor, f"DICOM.{tag}") if ancestor else ""

    def day(text: str) -> date | None:
        with suppress(ValueError):
            return date.fromisoformat(text)
        return None

    name, identifier = value("Patient", "PatientName"), value("Patient", "PatientID")
    if not (name or identifier):
        return None
    return Patient(
        name=", ".join(filter(None, name.split("^")[:2])),
        id=identifier,
        birth_date=day(value("Patient", "PatientBirthDate")),
        study_date=day(value("Study", "StudyDate")),
    )
