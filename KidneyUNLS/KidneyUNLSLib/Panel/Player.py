"""Plays a run of the level set at a pace that the eye can follow."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable

import qt

from kidney_unls.core.arrays import Box, Mask

from ..Logic import KidneyUNLSLogic

_ITERATE_MS, _FRAME_MS = 35, 60


class Player:
    def __init__(self, logic: KidneyUNLSLogic, onChanged: Callable[[], None]) -> None:
        self._logic, self._onChanged = logic, onChanged
        self._coming: deque[tuple[int, Box, Mask]] = deque()
        self._label: int | None = None
        self._home: tuple[object, int] | None = None  # the series and frame to come back to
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
        self._timer.start(_ITERATE_MS)
        self._tick()

    def toggle(self) -> None:
        if self.playing:
            self._timer.stop()
        else:
            self._timer.start()

    def step(self) -> None:
        self._timer.stop()
        self._tick()

    def stop(self) -> None:
        """Stop, and show the result again on the frame in view."""
        if self.active:
            self._timer.stop()
            self._home = None
            self._logic.showIterate(None)
            self._onChanged()

    def _tick(self) -> None:
        series, home = self._home or (None, 0)
        if series is None or series is not self._logic.series:
            self.stop()
        elif not self._coming:
            self.stop()
            self._logic.frame = home
        else:
            frame, box, mask = self._coming.popleft()
            self._timer.setInterval(_ITERATE_MS if frame == self._logic.frame else _FRAME_MS)
            self._logic.frame = frame
            self._logic.showIterate((box, mask), self._label)
