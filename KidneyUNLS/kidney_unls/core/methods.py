"""The methods of segmentation, and the stages in which they differ. Light to import."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    tracks: bool  # follows each kidney and learns its own prior; otherwise each frame stands alone
    population_prior: bool  # registers other people's kidneys to each frame
    level_set: bool


UNLS = Method(name="unls", tracks=True, population_prior=False, level_set=True)
PAPER = Method(name="paper", tracks=False, population_prior=True, level_set=True)
NETWORK = Method(name="network", tracks=False, population_prior=False, level_set=False)
METHODS = {method.name: method for method in (UNLS, PAPER, NETWORK)}
