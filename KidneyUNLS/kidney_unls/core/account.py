"""What an input holds, which of it was read, and why."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any


class Use(StrEnum):
    USED = "used"
    ARTERIAL_INPUT = "arterial input"
    LEFT_OUT = "left out"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One acquisition in the input. Only `description` may name the patient."""

    number: int  # in the inventory, from 1; what --series takes
    series_numbers: tuple[int, ...] = ()  # the scanner's
    facts: str  # in our own words: "coronal, 30 slices x 74 frames, Dixon water, TE 1.2 ms"
    use: Use
    reason: str = ""  # why it was left out
    # The series' descriptions or the files' names: for the screen, and never stored.
    description: str = field(default="", repr=False)

    def title(self, *, described: bool = False) -> str:
        numbers = self.series_numbers
        if len(numbers) > 2 and numbers == tuple(range(numbers[0], numbers[-1] + 1)):
            listed = f"{numbers[0]}-{numbers[-1]}"
        else:
            listed = ", ".join(map(str, numbers))
        name = [f"series {listed}" if listed else "", self.description if described else ""]
        return ": ".join(filter(None, [" ".join(filter(None, name)), self.facts]))

    @property
    def verdict(self) -> str:
        use = "used for the arterial input" if self.use is Use.ARTERIAL_INPUT else self.use
        return use.capitalize()

    def sentence(self, *, described: bool = False) -> str:
        return f"{self.verdict}: {self.title(described=described)}. {self.reason}".strip()


@dataclass(frozen=True)
class Account:
    entries: tuple[Entry, ...] = ()
    notes: tuple[str, ...] = ()  # what was done to the images or not believed; to be shown always

    def noting(self, note: str) -> Account:
        return Account(self.entries, (*self.notes, note))

    def lines(self, *, described: bool = False) -> list[str]:
        """Sentences for the user. A lone series needs none but the notes."""
        entries = sorted(self.entries, key=lambda entry: list(Use).index(entry.use))
        if len(entries) == 1 and len(entries[0].series_numbers) < 2:
            entries = []
        return [*(entry.sentence(described=described) for entry in entries), *self.notes]

    def to_json(self, *, described: bool = False) -> dict[str, Any]:
        entries = [
            asdict(entry) | {"series_numbers": list(entry.series_numbers), "use": entry.use.value}
            for entry in self.entries
        ]
        for entry in [] if described else entries:
            del entry["description"]
        return {"series": entries, "notes": list(self.notes)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Account:
        entries = (
            Entry(**one | {"series_numbers": tuple(one["series_numbers"]), "use": Use(one["use"])})
            for one in stored["series"]
        )
        return cls(tuple(entries), tuple(stored["notes"]))
