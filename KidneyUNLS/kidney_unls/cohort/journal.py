"""What a batch must remember between runs, beside the results themselves."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..io.layout import SUMMARY
from ..io.staging import write_text
from ..io.summary import to_json

_FILE = ".batch.json"


@dataclass
class Journal:
    # The request of an unfinished --overwrite, and when each result that it replaces was written.
    request: str | None = None
    outdated: dict[str, int] = field(default_factory=dict)
    # For each folder of studies, by `key_of` its path: why each study failed, on its last run.
    failures: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def read(cls, output: Path) -> Journal:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((output / _FILE).read_bytes()))
        return cls()

    def write(self, output: Path) -> None:
        write_text(output / _FILE, to_json(asdict(self)), overwrite=True)

    def begin_overwriting(self, request: str, results: list[Path]) -> None:
        self.request = request
        self.outdated = {one.name: _written(one) for one in results if one.exists()}

    def is_outdated(self, results: Path) -> bool:
        """Whether the overwriting has yet to reach these results, or was killed amid them."""
        return results.name in self.outdated and _written(results) in (
            0,
            self.outdated[results.name],
        )


def finish_run(output: Path, source: str, outcomes: dict[str, str | None]) -> dict[str, str]:
    """Note why each study failed, or None. Returns the failures of all sources."""
    failures = {
        other: {name: cause for name, cause in causes.items() if name not in outcomes}
        for other, causes in Journal.read(output).failures.items()
    }
    failures[source] = {name: cause for name, cause in outcomes.items() if cause}
    Journal(failures=failures).write(output)
    return {name: cause for causes in failures.values() for name, cause in causes.items()}


def key_of(*facts: object) -> str:
    """Stands for paths and options without holding them."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _written(results: Path) -> int:
    return (results / SUMMARY).stat().st_mtime_ns if (results / SUMMARY).exists() else 0
