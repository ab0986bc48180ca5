"""Centring a label on a drawn rib that has something dense beside it."""

from __future__ import annotations

import numpy as np
import pytest
from scipy import ndimage

from riblabel.ct.volume import SPACING_MM, Volume
from riblabel.ribs import Rib
from training.ct.recentre import recentred


def scan(neighbour_mm: tuple[float, float], neighbour_hu: float) -> Volume:
    """A rib along the x axis, 6 mm thick in y and 12 mm high, beside a slab that spans ``neighbour_mm`` in y."""
    z, y = np.mgrid[-24:24:0.5, -24:24:0.5]
    section = np.where((y >= neighbour_mm[0]) & (y <= neighbour_mm[1]), neighbour_hu, 40.0)
    section[np.hypot(y / 3, z / 6) <= 1] = 800
    section[np.hypot(y / 1.5, z / 4.5) <= 1] = 150
    section = ndimage.gaussian_filter(section, 1.2)[::3, ::3]
    return Volume(np.repeat(section[..., None], 80, axis=2), np.array([-20.0, -24, -24]), SPACING_MM)


@pytest.mark.parametrize(
    ("neighbour_mm", "neighbour_hu"),
    [((0, 0), 40), ((6.5, 9.5), 900), ((3.5, 24), 220)],
    ids=["alone", "shoulder blade", "enhanced organ"],
)
@pytest.mark.parametrize("start_mm", [-2, 0, 2])
def test_a_line_ends_in_the_middle_of_its_own_rib(
    neighbour_mm: tuple[float, float], neighbour_hu: float, start_mm: float
) -> None:
    line = np.linspace([0, start_mm, 2], [80, start_mm, 2], 81)
    points = recentred(Rib("L5", line, head_in_view=False), scan(neighbour_mm, neighbour_hu))
    assert np.linalg.norm(points[:, 1:], axis=1).max() < 0.7
