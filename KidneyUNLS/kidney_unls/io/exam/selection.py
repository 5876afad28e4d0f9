"""The user's choice of series: by their place in the list, the scanner's numbers, or a pattern."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

type Choice = int | str | Sequence[int | str] | None
_RANGE = re.compile(r"(s?)(\d{1,9})(?:-s?(\d{1,9}))?", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    rows: tuple[range, ...] = ()  # "2", "2-4"
    series_numbers: tuple[range, ...] = ()  # "S9", "S9-S12"
    patterns: tuple[str, ...] = ()  # "vibe", "*dyn*_W"

    @classmethod
    def parse(cls, choice: Choice) -> Selection:
        parts = choice if isinstance(choice, Sequence) and not isinstance(choice, str) else [choice]
        rows: list[range] = []
        numbers: list[range] = []
        patterns = []
        for term in (term.strip() for part in parts for term in re.split("[,;]", str(part))):
            ranges = [_RANGE.fullmatch(word) for word in term.split()]
            if not all(ranges):
                patterns.append(term.casefold())
                continue
            for prefix, first, last in (found.groups() for found in ranges if found):
                (numbers if prefix else rows).append(range(int(first), int(last or first) + 1))
        return cls(tuple(rows), tuple(numbers), tuple(patterns))

    def names(self, series_number: int | None) -> bool:
        return series_number is not None and any(series_number in n for n in self.series_numbers)

    def matches(self, *texts: str) -> bool:
        """A pattern with * or ? must match a whole text; any other, a part of one."""
        return any(
            fnmatchcase(text.casefold(), pattern)
            if re.search("[*?]", pattern)
            else pattern in text.casefold()
            for pattern in self.patterns
            for text in texts
        )
