from dataclasses import replace

import numpy as np
import pytest

from riblabel.ct.joining import join_pieces
from riblabel.ct.piece import Piece
from riblabel.ribs import Rib
from Testing.ct.ideal import arc, grid_around, ideal_maps


@pytest.mark.parametrize(("beyond_mm", "count"), [(7, 2), (50, 1)])
def test_a_stump_is_joined_to_a_shaft_beyond_a_gap_but_not_to_a_speck(beyond_mm, count):
    line = arc()[: 60 + beyond_mm]
    grid = grid_around([line])
    maps, tissue = ideal_maps([Rib("L12", line)], grid), replace(grid, array=np.full_like(grid.array, 40))
    assert len(join_pieces([Piece(line[:24], maps), Piece(line[60:], maps)], tissue)) == count
