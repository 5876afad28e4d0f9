"""The errors that are meant for users."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class KidneyUNLSError(Exception):
    """Something the user can put right. The message is a sentence that names the cause."""


class ReadError(KidneyUNLSError):
    """A file that cannot be used. `cause` leaves out its name, which may be a patient's."""

    def __init__(self, path: Path, cause: str, choices: tuple[str, ...] = ()) -> None:
        super().__init__(path, cause, choices)
        self.path, self.cause, self.choices = path, cause, choices

    def __str__(self) -> str:
        listed = "".join(f"\n  {n}: {choice}" for n, choice in enumerate(self.choices, 1))
        return f"Cannot read {self.path}: {self.cause[0].lower()}{self.cause[1:]}{listed}"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong inside into one sentence about `path`."""
    try:
        yield
    except (ReadError, MemoryError):
        raise
    except KidneyUNLSError as error:
        raise ReadError(path, str(error)) from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ReadError(path, f"{error.strerror or 'It cannot be opened'}.") from error
    except Exception as error:  # the parsers raise a dozen unrelated types on damaged files
        raise ReadError(path, "The file is truncated or damaged.") from error
