"""A simulated user: seeded contours around a mask, and clicks in its errors."""

import numpy as np
from scipy import ndimage


def _rays(count, rng):
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _hull(mask, rays):
    """The mask's centre, and how far it reaches along each ray."""
    places = np.argwhere(mask)
    centre = places.mean(axis=0)
    return centre, ((places - centre) @ rays.T).max(axis=0)


def _beyond(mask, shares, rng):
    """Corners that lie outside the mask by shares of its size, the root of its area."""
    rays = _rays(len(shares), rng)
    centre, reach = _hull(mask, rays)
    return centre + rays * (reach + shares * np.sqrt(mask.sum()))[:, None]


def corners(mask, rng):
    return _beyond(mask, rng.uniform(0.03, 0.4, 8), rng)


def freehand(mask, rng):
    wobble = ndimage.gaussian_filter1d(rng.normal(size=80), 3, mode="wrap")
    return _beyond(mask, np.interp(wobble, (wobble.min(), wobble.max()), (0.02, 0.25)), rng)


def cutting_in(mask, rng):
    """Two neighbouring corners lie inside the kidney, by up to a fifth of its size."""
    places, polygon = np.argwhere(mask), _beyond(mask, rng.uniform(0.03, 0.25, 10), rng)
    depth = ndimage.distance_transform_edt(mask)[mask]
    deep = places[depth >= min(rng.uniform(0.08, 0.2) * np.sqrt(mask.sum()), depth.max())]
    for corner in polygon[:2]:
        corner[:] = deep[np.linalg.norm(deep - corner, axis=1).argmin()]
    return polygon


def ellipse(mask, rng):
    places = np.argwhere(mask)
    root = np.linalg.cholesky(np.cov(places.T))
    centre = places.mean(axis=0)
    radius = np.linalg.norm((places - centre) @ np.linalg.inv(root).T, axis=1).max()
    return centre + radius * rng.uniform(1, 1.25) * _rays(32, rng) @ root.T


def box(mask, rng):
    places = np.argwhere(mask)
    margins = rng.uniform(0.02, 0.15, (2, 2)) * np.ptp(places, axis=0)
    (top, left), (bottom, right) = places.min(axis=0) - margins[0], places.max(axis=0) + margins[1]
    return np.array([(top, left), (top, right), (bottom, right), (bottom, left)])


STYLES = {
    "8 corners": corners,
    "ellipse": ellipse,
    "box": box,
    "freehand": freehand,
    "cutting in": cutting_in,
}


def ras(series, index):
    """RAS points from indices (..., k j i)."""
    return np.asarray(index, float)[..., ::-1] @ series.affine[:3, :3].T + series.affine[:3, 3]


def on_slice(series, mask, draw, rng, axis=0):
    """RAS points that `draw` puts around the largest section of a mask (k, j, i) across an axis."""
    axis = mask.shape.index(1) if 1 in mask.shape else axis
    sections = np.moveaxis(mask, axis, 0)
    number = sections.sum(axis=(1, 2)).argmax()
    return ras(series, np.insert(draw(sections[number], rng), axis, number, axis=1))


def worst_place(series, found, truth):
    """The RAS point that lies deepest in an error, and whether it is kidney."""
    depths = [
        ndimage.distance_transform_edt(error, series.spacing)
        for error in (found & ~truth, truth & ~found)
    ]
    include, *index = np.unravel_index(np.argmax(depths), (2, *truth.shape))
    return ras(series, index), bool(include)
