from dataclasses import replace

import numpy as np
import pytest

from riblabel.control_points import distances_to_line
from riblabel.ct.joining import join_pieces
from riblabel.ct.piece import Piece
from riblabel.ribs import Rib
from Testing.ct.ideal import arc, grid_around, ideal_maps


def rejoined(label, line, gap):
    grid = grid_around([line])
    maps = ideal_maps([Rib(label, line)], grid)
    maps.coarse.array[..., int(label[1:])] *= 3
    parts = Piece(line[: gap[0]], maps), Piece(line[gap[1] :], maps)
    return join_pieces(list(parts), replace(grid, array=np.full_like(grid.array, 40)))


@pytest.mark.parametrize(("label", "count"), [("L1", 1), ("L6", 2)])
def test_only_a_first_rib_is_joined_across_a_gap_in_a_tight_curve(label, count):
    line = arc(radius=24, degrees=(0, 230))
    pieces = rejoined(label, line, (35, 65))
    assert len(pieces) == count
    assert max(distances_to_line(piece.points, line).max() for piece in pieces) < 3


@pytest.mark.parametrize(("beyond_mm", "count"), [(7, 2), (50, 1)])
def test_a_stump_is_joined_to_a_shaft_beyond_a_gap_but_not_to_a_speck(beyond_mm, count):
    assert len(rejoined("L12", arc()[: 60 + beyond_mm], (24, 60))) == count
