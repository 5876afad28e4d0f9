"""Sequences and the browser that steps through them."""

from __future__ import annotations

import slicer

from .Nodes import Node, removeNode
from .Roles import findBrowser


def sequenceBehind(proxy: Node) -> Node | None:
    """The sequence whose current item this node shows, if any."""
    browsers = proxy.GetScene().GetNodesByClass("vtkMRMLSequenceBrowserNode")
    return next((b.GetSequenceNode(proxy) for b in browsers if b.IsProxyNode(proxy.GetID())), None)


def browserOf(sequence: Node) -> Node:
    """The sequence's browser; made if it has none."""
    browser = findBrowser(sequence)
    if browser is None:
        browser = sequence.GetScene().AddNode(slicer.vtkMRMLSequenceBrowserNode())
        browser.SetName(f"{sequence.GetName()} browser")
        browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
        browser.SetSelectedItemNumber(0)
    return browser


def proxyOf(sequence: Node) -> Node:
    """The node in the scene that shows the sequence's current item."""
    browser = browserOf(sequence)
    proxy = browser.GetProxyNode(sequence)
    if proxy is None:
        wasHeld = browser.StartModify()  # or the proxy could be saved over its item while empty
        item = sequence.GetNthDataNode(frameOf(sequence))
        proxy = browser.AddProxyNode(item, sequence)
        proxy.CopyContent(item, not browser.GetSaveChanges(sequence))
        proxy.CreateDefaultDisplayNodes()
        browser.SetPlayback(sequence, True)
        browser.EndModify(wasHeld)
    return proxy


def frameOf(sequence: Node) -> int:
    """The number of the sequence's item that is in view."""
    browser = browserOf(sequence)
    master, item = browser.GetMasterSequenceNode(), max(browser.GetSelectedItemNumber(), 0)
    if master is sequence:
        return int(item)
    return max(int(sequence.GetItemNumberFromIndexValue(master.GetNthIndexValue(item), False)), 0)


def showFrame(sequence: Node, frame: int) -> None:
    browser = browserOf(sequence)
    value = sequence.GetNthIndexValue(frame)
    browser.SetSelectedItemNumber(
        browser.GetMasterSequenceNode().GetItemNumberFromIndexValue(value, False)
    )


def copyIndex(series: Node, sequence: Node) -> None:
    """A browser only synchronises sequences whose index has the same name, unit and type."""
    sequence.SetIndexName(series.GetIndexName())
    sequence.SetIndexUnit(series.GetIndexUnit())
    sequence.SetIndexType(series.GetIndexType())


def follow(series: Node, sequence: Node, *, saveChanges: bool = False) -> Node:
    """Keep a sequence in step with the series, and under its transform. Returns its proxy."""
    browser = browserOf(series)
    wasHeld = browser.StartModify()
    if not browser.IsSynchronizedSequenceNode(sequence):
        browser.AddSynchronizedSequenceNodeID(sequence.GetID())
    browser.SetOverwriteProxyName(sequence, False)
    browser.SetSaveChanges(sequence, saveChanges)
    proxy = proxyOf(sequence)
    proxy.SetName(sequence.GetName())
    proxy.SetAndObserveTransformNodeID(proxyOf(series).GetTransformNodeID())
    browser.EndModify(wasHeld)
    return proxy


def removeSequence(sequence: Node) -> None:
    if (browser := findBrowser(sequence)) is not None:
        proxy = browser.GetProxyNode(sequence)
        browser.RemoveSynchronizedSequenceNode(sequence.GetID())
        removeNode(proxy)
    removeNode(sequence)
