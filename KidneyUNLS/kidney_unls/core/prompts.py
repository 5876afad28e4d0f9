"""What the user tells the prompted network. Points are in RAS millimetres."""

from __future__ import annotations

from dataclasses import dataclass

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Contour:
    """A closed curve that says "this kidney". It may be loose."""

    points: Array  # (n, 3)
    frame: int


@dataclass(frozen=True, eq=False)
class Click:
    """A place that is part of the kidney, or is not."""

    point: Array  # (3,)
    frame: int
    include: bool
