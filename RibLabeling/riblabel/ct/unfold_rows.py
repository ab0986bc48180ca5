"""Which ribs share each row of the unfolded cage."""

from __future__ import annotations

from riblabel.levels import Levels
from riblabel.ribs import Rib, RibSet, Side

type Row = dict[Side, Rib]
_LEVEL_WITHIN_MM = 12.0


def arrange(ribs: RibSet) -> list[tuple[int | None, Row]]:
    """The rows from the top, each with its number. A missing rib leaves its place empty."""
    numbers = [rib.number for rib in ribs if rib.number]
    rows: list[tuple[int | None, Row]] = []
    if cervical := {rib.side: rib for rib in ribs if rib.cervical}:
        rows.append((None, cervical))
    for number in range(min(numbers, default=1), max(numbers, default=0) + 1):
        rows.append((number, {rib.side: rib for rib in ribs if rib.number == number}))
    for side, order in Levels(ribs).order.items():
        for place, rib in enumerate(order):
            if rib.number or rib.cervical:
                continue
            row_of = {row[side]: index for index, (_, row) in enumerate(rows) if side in row}
            first = row_of[order[place - 1]] + 1 if place else 0
            end = next((row_of[other] for other in order[place + 1 :] if other in row_of), len(rows))
            level = next((row for number, row in rows[first:end] if not number and _lies_level(rib, row)), None)
            if level is None:
                higher = sum(_height(row) > rib.points[0, 2] for _, row in rows[first:end] if row)
                rows.insert(first + higher, (None, {side: rib}))
            else:
                level[side] = rib
    return rows


def _lies_level(rib: Rib, row: Row) -> bool:
    return rib.side not in row and abs(_height(row) - rib.points[0, 2]) < _LEVEL_WITHIN_MM


def _height(row: Row) -> float:
    return float(sum(rib.points[0, 2] for rib in row.values()) / len(row))
