"""The constants of the centerline extraction."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Tracing:
    # From the paper, section 2.3.
    threshold: float = 0.5
    smallest_box_mm: tuple[float, float] = (30.0, 10.0)
    search_window_mm: float = 100.0
    sphere_radius_mm: float = 7.5
    max_step_mm: float = 7.5
    min_step_mm: float = 3.0
    fan_step_mm: float = 10.0
    # Left open by the paper.
    cone_length_mm: float = 15.0
    cone_degrees: float = 25.0
    fan_radius_mm: float = 45.0
    fan_degrees: float = 50.0
    # Ours.
    claim_radius_mm: float = 5.0
    """The response this close to a traced rib is taken out of further searches."""
    sideways_sigma_mm: float = 3.5
    """Once the direction is known, the sphere's weights fade to the sides, where the next rib may lie."""


TRACING = Tracing()
