"""Steps 1 to 3: every stretch of rib in the probability map."""

from __future__ import annotations

from numpy.typing import NDArray

from riblabel.ct.cage_box import cage_box
from riblabel.ct.centerline import spline, to_the_ends
from riblabel.ct.fan_search import fan_search
from riblabel.ct.initial_ribs import initial_points
from riblabel.ct.maps import Maps
from riblabel.ct.piece import Piece
from riblabel.ct.response import Response
from riblabel.ct.walker import walk
from riblabel.progress import Progress, silent

_MOST_LEFTOVERS = 400


def trace_pieces(maps: Maps, progress: Progress = silent, *, leftovers: bool = True) -> list[Piece]:
    """The paper's search from rib to rib and then, with ``leftovers``, whatever that did not reach."""
    response = Response(maps.rib)
    total = len(response.strong_voxels())
    pieces: list[Piece] = []

    def trace(seed: NDArray) -> Piece | None:
        progress(1 - len(response.strong_voxels()) / total, "Tracing ribs")
        piece = trace_piece(response, maps, seed)
        pieces.extend([piece] if piece else [])
        return piece

    box = cage_box(response.strong_voxels(), response.spacing_mm)
    for point in initial_points(response, box) if box else []:
        initial = trace(point)
        for upwards in (True, False):
            rib, previous = initial, None
            while rib and (seed := fan_search(response, rib.points, previous, upwards)) is not None:
                if neighbour := trace(seed):
                    rib, previous = neighbour, rib.points

    for _ in range(_MOST_LEFTOVERS if leftovers else 0):
        if not len(voxels := response.strong_voxels()):
            break
        trace(voxels[response.at(voxels).argmax()])
    return pieces


def trace_piece(response: Response, maps: Maps, seed: NDArray) -> Piece | None:
    """The piece through the seed, which is then taken out of the response; None for a mere speck."""
    control_points = walk(response, seed)
    response.claim(seed[None])
    response.claim(control_points)
    if len(control_points) < 2:
        return None
    line = to_the_ends(spline(control_points), maps.rib, response.threshold)
    response.claim(line)
    return Piece.outwards(line, maps)
