"""Plays the level set's iterates at a pace that the eye can follow, frame after frame."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

import qt

from .Logic import KidneyUNLSLogic
from .WorkerRunner import WorkerRunner

_FIRST_FRAME_MS, _LATER_FRAMES_MS = 60, 25  # between iterates
_HOLD_TICKS = 8  # the settled outline stays in view for this many


class Player:
    def __init__(
        self,
        logic: KidneyUNLSLogic,
        runner: WorkerRunner,
        onChanged: Callable[[], None],
        onEnded: Callable[[bool], None],
        onError: Callable[[Exception], None],
    ) -> None:
        """`onEnded` is told whether the whole series was played."""
        self._logic, self._onChanged, self._onEnded, self._onError = (
            logic,
            onChanged,
            onEnded,
            onError,
        )
        self._runner = runner
        self._toSolve: deque[int] = deque()
        self._solved: deque[tuple[int, list[Any]]] = deque()  # the one in view, and the next
        self._position, self._wholeSeries, self._stepWanted = 0, False, False
        self.active = False
        self.status = ""
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._tick)

    @property
    def playing(self) -> bool:
        return bool(self._timer.active)

    def start(self, wholeSeries: bool) -> None:
        """Play the frame in view and then, if asked, all the others."""
        self.stop()
        frames, first = self._logic.series.GetNumberOfDataNodes(), self._logic.frame
        self._toSolve = deque((first + n) % frames for n in range(frames if wholeSeries else 1))
        self._wholeSeries, self.active = wholeSeries, True
        self._solveNext()
        self._timer.start(_FIRST_FRAME_MS)
        self._onChanged()

    def toggle(self) -> None:
        if not self.active:
            self.start(wholeSeries=True)
        elif self.playing:
            self._timer.stop()
        else:
            self._timer.start()
        self._onChanged()

    def step(self) -> None:
        if not self.active:
            self.start(wholeSeries=True)
        self._timer.stop()
        self._stepWanted = not self._solved
        if self._solved and self._position >= len(self._solved[0][1]):
            self._nextFrame()
            self._stepWanted = self.active and not self._solved
        if self.active:
            self._tick()

    def stop(self) -> None:
        """Stop, and show the result again."""
        if not self.active:
            return
        self._timer.stop()
        if (task := self._runner.task) is not None and task.quiet:
            self._runner.abandon()
        self._solved.clear()
        self._position, self.active, self._stepWanted, self.status = 0, False, False, ""
        self._logic.showIterate(None)

    def _solveNext(self) -> None:
        if self._toSolve and len(self._solved) < 2 and self._runner.task is None:
            frame = self._toSolve.popleft()
            task = self._logic.evolve(frame)
            task.quiet, task.onError = True, self._fail
            task.onDone = lambda iterates: self._receive(frame, iterates)

    def _receive(self, frame: int, iterates: list[Any]) -> None:
        self._solved.append((frame, iterates))
        self._solveNext()
        if self._stepWanted or (self.playing and len(self._solved) == 1):  # do not wait for a tick
            self._stepWanted = False
            self._tick()

    def _fail(self, error: Exception) -> None:
        self.stop()
        self._onError(error)

    def _tick(self) -> None:
        if not self._solved:
            return
        frame, iterates = self._solved[0]
        if self._position < len(iterates):
            self._logic.frame = frame
            self._logic.showIterate(iterates[self._position])
            self.status = f"Frame {frame}, iterate {self._position + 1} of {len(iterates)}"
            self._onChanged()
        self._position += 1
        if self._position >= len(iterates) + _HOLD_TICKS:
            self._nextFrame()

    def _nextFrame(self) -> None:
        self._solved.popleft()
        self._position = 0
        self._timer.setInterval(_LATER_FRAMES_MS)
        self._solveNext()
        if not self._solved and self._runner.task is None:
            self.stop()
            self._onEnded(self._wholeSeries)
