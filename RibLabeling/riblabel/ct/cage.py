"""From traced pieces to the labelled cage."""

from __future__ import annotations

import numpy as np

from riblabel.ct.bone import on_bone, without_cartilage
from riblabel.ct.certainty import LEAST_CERTAINTY, UNNUMBERED_CERTAINTY, certainty_of
from riblabel.ct.classes import EXTRA_NUMBERS
from riblabel.ct.description import describe, with_length_doubts
from riblabel.ct.joining import join_pieces
from riblabel.ct.levels import place
from riblabel.ct.numbering import Numbering, number_cage
from riblabel.ct.piece import Piece
from riblabel.ct.plausibility import SHORTEST_EXTRA_MM, all_accounted_for, plausible, stands_alone
from riblabel.ct.remarks import absent_ribs, warnings_about
from riblabel.ct.spine import rows_of
from riblabel.ct.stumps import twelfth_stumps
from riblabel.ct.volume import Volume
from riblabel.ribs import HIGHEST_NUMBER, SIDES, Rib, RibSet, cervical_label, numbered_label, unnumbered_label


def assemble(pieces: list[Piece], hu: Volume) -> RibSet:
    pieces = [part for piece in pieces for part in on_bone(piece, hu)]
    pieces = [piece for piece in pieces if piece.agreement > 0.3 and piece.length_mm >= 5]
    joined = join_pieces(pieces, hu)
    leftovers = [piece for piece in joined if not plausible(piece, hu)]
    pieces = [without_cartilage(piece) for piece in joined if piece not in leftovers]
    rows = rows_of([piece for piece in pieces if piece.head_probability > 0.5])
    in_rows = [rib for row in rows for rib in row.ribs]
    placed, alone = place(rows, [piece for piece in pieces if piece not in in_rows], hu)
    loose = [piece for piece in alone if stands_alone(piece, placed, hu)]
    numbering = number_cage(placed, rows, hu) if placed else Numbering(0, 0.0, "none", False, False)

    ribs: dict[str, Rib] = {}
    for entry in sorted(placed, key=lambda entry: -entry.piece.length_mm):
        number, side = entry.level + numbering.shift, entry.piece.side
        label = numbered_label(side, number) if number else cervical_label(side)
        if number in EXTRA_NUMBERS and entry.piece.length_mm < SHORTEST_EXTRA_MM and numbering.anchor != "none":
            continue
        certainty = certainty_of(entry, rows, numbering)
        if certainty < LEAST_CERTAINTY or not 0 <= number <= HIGHEST_NUMBER or label in ribs:
            loose.append(entry.piece)
        else:
            ribs[label] = describe(entry.piece, label, certainty, hu)
    used = {*in_rows, *loose, *(entry.piece for entry in placed)}
    unused = leftovers + [piece for piece in pieces if piece not in used]
    ribs |= {rib.label: rib for rib in twelfth_stumps(unused, ribs.values(), hu)}
    loose = [piece for piece in loose if not all_accounted_for(piece, ribs)]
    order = {entry.piece: entry.level for entry in placed}
    for side in SIDES:
        column = sorted((p for p in loose if p.side == side), key=lambda p: (order.get(p, np.inf), -p.points[0, 2]))
        for index, piece in enumerate(column):
            label = unnumbered_label(side, index)
            ribs[label] = describe(piece, label, UNNUMBERED_CERTAINTY, hu)

    found = with_length_doubts(list(ribs.values()))
    absent = absent_ribs(found, [row.level + numbering.shift for row in rows], numbering)
    return RibSet("CT", tuple(found), warnings_about(found, absent, numbering), numbering.anchor, absent)
