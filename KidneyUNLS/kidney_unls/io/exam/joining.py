"""Joins the scans that are phases of one acquisition, in time order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from .acquisition import Acquisition, any_simultaneous, moments_of
from .content import FOLLOWS_PHASES, MAIN_PHASE, Content, phase_of
from .likeness import ratio, why_apart
from .scan import Scan, grouped

FEWEST_DYNAMIC_FRAMES = 4  # fewer are a before and after, not a time course
_SAME_FLIP_RATIO = 1.2  # the scanner may lower the angle by this much to limit heating
_MAPPING_FLIP_DEG = 6.0  # T1 mapping needs an angle this low, and DCE never has one
_NEW_INJECTION_PAUSE_S = 600.0  # between two like dynamic scans
_LONGEST_PAUSE_S = 3600.0  # before a delayed phase


def join(scans: Sequence[Scan]) -> list[Acquisition]:
    """Every scan, in exactly one acquisition."""
    clusters: list[list[Scan]] = []
    for scan in sorted(scans, key=lambda scan: -scan.frames):
        fitting = (
            one
            for one in clusters
            if scan.content in FOLLOWS_PHASES and not why_apart(one[0], scan)
        )
        if (cluster := next(fitting, None)) is None:
            clusters.append([scan])
        else:
            cluster.append(scan)
    place = {id(scan.files): number for number, scan in enumerate(scans)}
    groups: list[list[Scan]] = []
    for cluster in clusters:
        cluster.sort(key=lambda scan: place[id(scan.files)])
        mapping = _t1_mapping(cluster)
        groups += [[replace(scan, content=Content.T1_MAPPING)] for scan in mapping]
        groups += _in_succession([scan for scan in cluster if scan not in mapping])
    groups.sort(key=lambda group: min(place[id(scan.files)] for scan in group))
    return [Acquisition(tuple(group)) for group in groups]


def _in_succession(scans: list[Scan]) -> list[list[Scan]]:
    """Divide scans that are alike into groups whose members follow one another."""
    if len(scans) == 1:
        return [scans]
    moments = moments_of(scans)
    if moments is not None and not any_simultaneous(scans):
        return _between_pauses(scans, moments)
    if len(variants := grouped(scans, lambda scan: scan.variant)) > 1:
        return [group for alike in variants for group in _in_succession(alike)]
    if moments is None:
        return _by_names(scans)
    if len(families := grouped(scans, lambda scan: scan.family)) > 1:
        return [group for family in families for group in _in_succession(family)]
    return [[scan] for scan in scans]


def _between_pauses(scans: list[Scan], moments: list[Array]) -> list[list[Scan]]:
    groups: list[list[Scan]] = []
    end_s = -np.inf
    for scan, own in sorted(zip(scans, moments, strict=True), key=lambda pair: pair[1][0]):
        repeats = bool(groups) and any(_could_repeat(scan, earlier) for earlier in groups[-1])
        if own[0] - end_s > (_NEW_INJECTION_PAUSE_S if repeats else _LONGEST_PAUSE_S):
            groups.append([])
        groups[-1].append(scan)
        end_s = max(end_s, own[-1])
    return groups


def _could_repeat(scan: Scan, earlier: Scan) -> bool:
    """Whether it may be a second injection's run. A delayed run is shorter, or is called so."""
    frames = sorted([scan.frames, earlier.frames])
    is_delayed = (phase_of(scan.description) or 0) > MAIN_PHASE
    return frames[0] >= max(FEWEST_DYNAMIC_FRAMES, frames[1] / 2) and not is_delayed


def _by_names(scans: list[Scan]) -> list[list[Scan]]:
    """Without a clock: numbered volumes are frames, and words such as "pre" place the rest."""
    groups: list[list[Scan]] = []
    for family in grouped(scans, lambda scan: scan.family):
        fewest = 3 if family[0].dicom_images else 2  # two DICOM series may be two reconstructions
        are_frames = len(family) >= fewest and all(scan.frames == 1 for scan in family)
        groups += [family] if are_frames else [[scan] for scan in family]
    longest = max(groups, key=lambda group: sum(scan.frames for scan in group))
    phases = [phase_of(group[0].family) for group in groups]
    if phases[at := groups.index(longest)] is None and (len(longest) > 1 or longest[0].frames > 1):
        phases[at] = MAIN_PHASE
    named = sorted((phase, n) for n, phase in enumerate(phases) if phase is not None)
    # Series numbers order phases of one name, unless they are whole runs of their own.
    counted = all(len(groups[n]) == groups[n][0].frames == 1 for _, n in named)
    numbered = counted and all(scan.series_number is not None for scan in scans)
    distinct = len({phase for phase, _ in named})
    if distinct < 2 or (distinct < len(named) and not numbered):
        return groups
    unnamed = [group for group, phase in zip(groups, phases, strict=True) if phase is None]
    return [[scan for _, n in named for scan in groups[n]], *unnamed]


def _t1_mapping(scans: list[Scan]) -> list[Scan]:
    """Those that vary the flip angle to measure T1. They share the DCE's grid and sequence."""
    frames: Counter[float] = Counter()
    for scan in scans:
        frames[scan.contrast.flip_deg or 0] += scan.frames
    usual = max(frames, key=lambda flip: (frames[flip], flip))
    unusual = [s for s in scans if ratio(s.contrast.flip_deg, usual) > _SAME_FLIP_RATIO]
    low = [scan for scan in unusual if (scan.contrast.flip_deg or 0) <= _MAPPING_FLIP_DEG]
    if not low:
        return []
    main = max(
        grouped([scan for scan in scans if scan not in unusual], lambda scan: scan.family),
        key=lambda family: sum(scan.frames for scan in family),
    )
    families = {scan.family for scan in low} - {main[0].family}
    sides = {scans.index(scan) < scans.index(main[0]) for scan in low}
    return [
        scan
        for n, scan in enumerate(scans)
        if scan.family in families or (scan in unusual and (n < scans.index(main[0])) in sides)
    ]
