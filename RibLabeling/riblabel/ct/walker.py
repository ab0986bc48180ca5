"""Step 3: following one rib through the probability map."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.response import Response
from riblabel.ct.tracing_settings import TRACING

_STRIDES_MM = np.arange(0.75, TRACING.max_step_mm + 0.01, 0.75)[:, None]
_MOST_STEPS = 150
_LEAST_ALIGNMENT = np.cos(np.radians(45))


def walk(response: Response, seed: NDArray) -> NDArray:
    """The control points of the rib through the seed, traced in both directions."""
    centre = weighted_mean(response, weighted_mean(response, seed))
    tangent = main_direction(response, centre)
    backwards = _walk_one_way(response, centre, -tangent, [centre])
    return np.array(_walk_one_way(response, centre, tangent, backwards[::-1]))


def weighted_mean(response: Response, point: NDArray, heading: NDArray | None = None) -> NDArray:
    offsets, weights = _weighted_sphere(response, point, heading)
    return point + weights @ offsets / (weights.sum() + 1e-9)


def main_direction(response: Response, point: NDArray, heading: NDArray | None = None) -> NDArray:
    """The covariance's first eigenvector, turned to agree with the heading."""
    offsets, weights = _weighted_sphere(response, point, heading)
    offsets = offsets - weights @ offsets / (weights.sum() + 1e-9)
    direction = np.linalg.eigh((offsets.T * weights) @ offsets)[1][:, -1]
    return -direction if heading is not None and direction @ heading < 0 else direction


def look_ahead(response: Response, point: NDArray, heading: NDArray) -> NDArray | None:
    """The nearest rib voxel in a cone beyond a drop-out, if the response there runs the same way."""
    voxels = response.strong_voxels()
    low, high = np.searchsorted(voxels[:, 2], point[2] + np.array([-1, 1]) * TRACING.cone_length_mm)
    offsets = voxels[low:high] - point
    ahead, distance = offsets @ heading, np.linalg.norm(offsets, axis=1)
    inside = (ahead > TRACING.min_step_mm) & (distance <= TRACING.cone_length_mm)
    inside &= ahead >= distance * np.cos(np.radians(TRACING.cone_degrees))
    if not inside.any():
        return None
    found = weighted_mean(response, point + offsets[inside][distance[inside].argmin()] + 2 * heading, heading)
    return found if (found - point) @ heading > TRACING.min_step_mm else None


def _walk_one_way(response: Response, centre: NDArray, tangent: NDArray, points: list[NDArray]) -> list[NDArray]:
    for _ in range(_MOST_STEPS):
        path = centre + _STRIDES_MM * tangent
        steps = int((response.at(path) >= response.threshold).cumprod().sum())
        reached = path[steps - 1] if steps else centre
        following: NDArray | None = weighted_mean(response, reached, tangent)
        if (following - centre) @ tangent < TRACING.min_step_mm:
            following = look_ahead(response, reached, tangent)
        if following is None or _doubles_back(points, following):
            break
        turned = main_direction(response, following, tangent)
        # In a blob or at a fork the covariance says little, and the way walked so far says more.
        tangent = turned if turned @ tangent > _LEAST_ALIGNMENT else tangent
        centre = following
        points.append(centre)
    return points


def _doubles_back(points: list[NDArray], following: NDArray) -> bool:
    return len(points) > 3 and ((np.array(points[:-3]) - following) ** 2).sum(axis=1).min() < TRACING.max_step_mm**2


def _weighted_sphere(response: Response, point: NDArray, heading: NDArray | None) -> tuple[NDArray, NDArray]:
    offsets, weights = response.sphere(point)
    if heading is not None:
        sideways = (offsets * offsets).sum(axis=1) - (offsets @ heading) ** 2
        weights = weights * np.exp(sideways / (-2 * TRACING.sideways_sigma_mm**2))
    return offsets, weights
