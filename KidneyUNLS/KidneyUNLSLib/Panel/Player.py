"""Plays a run of the level set at a pace that the eye can follow."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable

import qt

from kidney_unls.core.arrays import Box, Mask

from ..Logic import KidneyUNLSLogic

_ITERATE_MS, _FRAME_MS = 35, 60
_LATE_S = 0.25


class Player:
    def __init__(self, logic: KidneyUNLSLogic, onChanged: Callable[[], None]) -> None:
        self._logic, self._onChanged = logic, onChanged
        self._coming: deque[tuple[int, Box, Mask]] = deque()
        self._label: int | None = None
        self._home: tuple[object, int] | None = None  # the series and frame to come back to
        self._due = 0.0  # when the next iterate should show
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._tick)

    @property
    def active(self) -> bool:
        return self._home is not None

    @property
    def playing(self) -> bool:
        return bool(self._timer.active)

    def start(self, iterates: Iterable[tuple[int, Box, Mask]], label: int | None) -> None:
        """Show the iterates in place of one kidney, or of all."""
        self.stop()
        self._coming, self._label = deque(iterates), label
        self._home = self._logic.series, self._logic.frame
        self.toggle()
        self._tick()

    def toggle(self) -> None:
        if self.playing:
            self._timer.stop()
        else:
            self._due = time.monotonic()
            self._timer.start(_ITERATE_MS)

    def step(self) -> None:
        self._timer.stop()
        self._tick()

    def stop(self) -> None:
        """Stop, and show the result again on the frame that was in view."""
        if self._home is not None:
            (series, frame), self._home = self._home, None
            self._timer.stop()
            self._logic.showIterate(None)
            if series is not None and series is self._logic.series:
                self._logic.frame = frame
            self._onChanged()

    def _tick(self) -> None:
        if not (self._coming and self._home and self._home[0] is self._logic.series):
            self.stop()
            return
        frame, box, mask = self._next()
        # Where drawing is slow, iterates are left out so that the run lasts no longer.
        while self.playing and self._coming and self._due < time.monotonic() - _LATE_S:
            frame, box, mask = self._next()
        self._logic.frame = frame
        self._logic.showIterate((box, mask), self._label)

    def _next(self) -> tuple[int, Box, Mask]:
        iterate = self._coming.popleft()
        travelling = self._coming and self._coming[0][0] == iterate[0]
        self._timer.setInterval(pause := _ITERATE_MS if travelling else _FRAME_MS)
        self._due += pause / 1000
        return iterate
