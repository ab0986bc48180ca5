"""The table of ribs."""

from __future__ import annotations

import html
from typing import Any

import qt
from slicer.i18n import tr as _

from riblabel import edits
from riblabel.ribs import Rib, RibSet
from riblabel.tables.colours import rib_colour
from RibLabelingLib import controls, markups

LABEL, LENGTH, CONFIDENCE, NOTES, REVIEWED = range(5)


class RibTable:
    def __init__(self, panel: Any) -> None:
        self._panel = panel
        self._labels: list[str] = []
        self._curves: list[Any] = []
        table = self.widget = qt.QTableWidget(0, 5)
        length = _("Length (mm)") if panel.modality == "CT" else _("Length (px)")
        table.setHorizontalHeaderLabels([_("Rib"), length, _("Confidence"), _("Notes"), _("Reviewed")])
        table.toolTip = _("Select a rib to see it. Tick Reviewed once you have checked its course and its number.")
        table.selectionBehavior = qt.QAbstractItemView.SelectRows
        table.selectionMode = qt.QAbstractItemView.ExtendedSelection
        table.editTriggers = qt.QAbstractItemView.NoEditTriggers
        table.wordWrap = False
        table.minimumHeight = 240
        table.verticalHeader().visible = False
        table.verticalHeader().defaultSectionSize = table.verticalHeader().minimumSectionSize
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(NOTES, qt.QHeaderView.Stretch)
        table.connect("itemSelectionChanged()", panel.on_rib_selected)
        table.connect("cellChanged(int,int)", self._on_ticked)

    @property
    def selected(self) -> list[str]:
        return [self._labels[row] for row in self._selected_rows()]

    def select(self, label: str) -> None:
        """Without moving the views."""
        self.widget.blockSignals(True)
        self.widget.setCurrentCell(self._labels.index(label), LABEL)
        self._select_rows([self._labels.index(label)])
        self.widget.blockSignals(False)
        self.highlight()

    def highlight(self) -> None:
        rows = self._selected_rows()
        for row, curve in enumerate(self._curves):
            if curve.GetDisplayNode():
                markups.highlight(curve, row in rows)

    def show(self, ribs: RibSet | None, curves: dict[str, Any]) -> None:
        """The selection stays on the same curves, whatever they are now called."""
        chosen = [self._curves[row] for row in self._selected_rows()]
        self._labels = [] if ribs is None else ribs.labels
        self._curves = [curves[label] for label in self._labels]
        self.widget.blockSignals(True)
        self.widget.rowCount = len(self._labels)
        # Translated once, since each call inspects the stack.
        words = (_("Check."), _("Edited."))
        for row, rib in enumerate(ribs or ()):
            for column, item in enumerate(_items(rib, words)):
                self.widget.setItem(row, column, item)
        self._select_rows([row for row, curve in enumerate(self._curves) if curve in chosen])
        self.widget.blockSignals(False)
        self.highlight()

    def _selected_rows(self) -> list[int]:
        return sorted({item.row() for item in self.widget.selectedItems()})

    def _select_rows(self, rows: list[int]) -> None:
        self.widget.clearSelection()
        for row in rows:
            for column in range(self.widget.columnCount):
                self.widget.item(row, column).setSelected(True)

    def _on_ticked(self, row: int, column: int) -> None:
        ticked = self.widget.item(row, REVIEWED).checkState() == qt.Qt.Checked
        self._panel.attempt(lambda: self._panel.result.edit(edits.set_reviewed, self._labels[row], ticked))


def _items(rib: Rib, words: tuple[str, str]) -> list[Any]:
    check, edited = words
    notes = " ".join([*[check] * rib.doubtful, *rib.notes, *[edited] * rib.edited])
    items = [qt.QTableWidgetItem(text) for text in (rib.label, f"{rib.length:.0f}", f"{rib.confidence:.2f}", notes, "")]
    swatch = qt.QPixmap(10, 10)
    swatch.fill(qt.QColor(*rib_colour(rib.label)))
    items[LABEL].setIcon(qt.QIcon(swatch))
    if notes:
        items[NOTES].setToolTip(f"<p>{html.escape(notes)}</p>")
    items[REVIEWED].setCheckState(qt.Qt.Checked if rib.reviewed else qt.Qt.Unchecked)
    if rib.doubtful:
        for item in items:
            item.setBackground(qt.QBrush(qt.QColor(*controls.DOUBT_RGBA)))
    return items
