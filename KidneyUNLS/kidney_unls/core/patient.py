"""Whose images these are: in clear for the screen, and as a pseudonym for what is stored."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True, repr=False)
class Patient:
    """From the DICOM headers; empty where they are silent. Stored only when the user asks."""

    name: str = ""  # "Doe, Jane"
    id: str = ""
    birth_date: date | None = None
    study_date: date | None = None


@dataclass(frozen=True, kw_only=True)
class Pseudonym:
    """Keyed hashes. Without the secret key, which no result holds, no guess can be tested."""

    key: str  # tells keys apart: only pseudonyms made with one key can be compared
    patient: str
    birth: str | None = None
    day: int | None = None  # of the study, from a secret day that differs for each patient

    def is_another_patient(self, other: Pseudonym) -> bool:
        """True only if that is known."""
        births_differ = None not in (self.birth, other.birth) and self.birth != other.birth
        return self.key == other.key and (self.patient != other.patient or births_differ)

    def days_since(self, other: Pseudonym) -> int | None:
        """From the other study of this patient to this one; None if unknown."""
        if (self.key, self.patient) != (other.key, other.patient):
            return None
        return None if self.day is None or other.day is None else self.day - other.day
