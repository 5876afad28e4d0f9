"""The Slicer layer. `KidneyUNLSLogic` needs a scene, and no Qt."""

from typing import Any

__all__ = ["KidneyUNLSLogic"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that loading the module does not slow Slicer's start."""
    if name == "KidneyUNLSLogic":
        from .Logic import KidneyUNLSLogic

        return KidneyUNLSLogic
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
