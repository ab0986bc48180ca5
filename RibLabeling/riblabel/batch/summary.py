"""A batch's table: one row a case, in the cohort's order."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from riblabel.batch.job import Outcome
from riblabel.io.csv_tables import Cell, write_table

_COLUMNS = (
    "case", "status", "reason", "modality", "left_ribs", "right_ribs", "needs_review", "doubtful", "not_found",
    "lowest_confidence", "counted_from", "warnings", "model", "path",
)  # fmt: skip


def write_summary(outcomes: Sequence[Outcome], path: Path) -> None:
    write_table(path, _COLUMNS, ([row.get(column) for column in _COLUMNS] for row in map(_row, outcomes)))


def _row(outcome: Outcome) -> dict[str, Cell]:
    case, found = outcome.case, outcome.findings
    row: dict[str, Cell] = {
        "case": case.name,
        "status": outcome.status,
        "reason": outcome.reason,
        "path": str(case.path),
    }
    if found is None:
        return row
    return row | {
        "modality": found.modality,
        "left_ribs": found.counts[0],
        "right_ribs": found.counts[1],
        "needs_review": found.needs_review,
        "doubtful": " ".join(found.doubtful),
        "not_found": " ".join(found.not_found),
        "lowest_confidence": found.lowest_confidence,
        "counted_from": found.anchor,
        "warnings": " ".join(found.warnings),
        "model": found.model,
    }
