"""The Correct section."""

from __future__ import annotations

from typing import Any

import qt
from slicer.i18n import tr as _

from riblabel import edits
from riblabel.ribs import HIGHEST_NUMBER, SIDES, RibSet, Side
from RibLabelingLib import controls, views
from RibLabelingLib.torch_setup import ensure_torch


class Corrections:
    """What can be corrected in both a CT and a radiograph."""

    def __init__(self, panel: Any, layout: Any, hint: str) -> None:
        self._panel = panel
        self.box, self._form = controls.section(layout, _("Correct"))
        self._form.addRow(controls.paragraph(hint))
        self.undo_button = panel.button(_("Undo"), _("Take back the last change."), lambda: panel.result.undo())
        self.redo_button = panel.button(_("Redo"), _("Make the undone change again."), lambda: panel.result.redo())
        self._form.addRow(controls.row(self.undo_button, self.redo_button))
        self.shift_buttons = {(side, by): self._shift_button(side, by) for side in SIDES for by in (-1, 1)}
        for side, title in zip(SIDES, (_("Left side:"), _("Right side:")), strict=True):
            self._form.addRow(title, controls.row(self.shift_buttons[side, -1], self.shift_buttons[side, 1]))
        self.delete_button = panel.button(_("Delete"), _("Remove the selected ribs."), self._delete)
        self._add_rib_rows()

    def refresh(self, ribs: RibSet | None) -> None:
        self.enable()

    def reset(self) -> None:
        pass

    def enable(self) -> None:
        result = None if self._panel.busy else self._panel.result
        self.undo_button.enabled = result is not None and result.history.can_undo
        self.redo_button.enabled = result is not None and result.history.can_redo
        for button in self.shift_buttons.values():
            button.enabled = result is not None
        self._enable_for(None if result is None else len(self._panel.table.selected))

    def _enable_for(self, selected: int | None) -> None:
        """``selected`` counts the selected ribs; it is None when nothing may be corrected."""
        self.delete_button.enabled = bool(selected)

    def _add_rib_rows(self) -> None:
        self._form.addRow(_("Selected rib:"), self.delete_button)

    def _shift_button(self, side: Side, by: int) -> Any:
        if by > 0:
            text, tip = _("Numbers +1"), _("Rib 5 of this side becomes rib 6, and so on.")
        else:
            text, tip = _("Numbers -1"), _("Rib 5 of this side becomes rib 4, and so on.")
        return self._panel.button(text, tip, lambda: self._panel.result.edit(edits.shift_side, side, by))

    def _delete(self) -> None:
        def delete_selected(ribs: RibSet) -> RibSet:
            for label in self._panel.table.selected:
                ribs = edits.delete(ribs, label)
            return ribs

        self._panel.result.edit(delete_selected)


class CtCorrections(Corrections):
    def __init__(self, panel: Any, layout: Any) -> None:
        hint = _("Drag a curve's points in any view. Ctrl+click a curve to add a point; right-click one to delete it.")
        super().__init__(panel, layout, hint)
        self.picker = views.PointPicker(_("Missed rib"), (1.0, 1.0, 1.0), panel.slot(self._trace))

    def reset(self) -> None:
        self.picker.clear()

    def _add_rib_rows(self) -> None:
        button = self._panel.button
        self.number = qt.QComboBox()
        self.number.addItems([_("cervical"), *(str(number) for number in range(1, HIGHEST_NUMBER + 1))])
        self.number.currentIndex = 1
        self.number.toolTip = _("The number that the selected rib should have.")
        self.number_button = button(
            _("Set number"), _("Give the selected rib this number; the others of its side follow."), self._set_number
        )
        self.snap_button = button(_("Snap to bone"), _("Move the selected curve to the bone's centre."), self._snap)
        self.join_button = button(
            _("Join"), _("Make one rib of two pieces. Select both, with Ctrl+click in the table."), self._join
        )
        self.trace_button = button(
            _("Trace a missed rib"), _("Then click once on the rib in a slice view."), lambda: self.picker.start()
        )
        self._form.addRow(_("Selected rib:"), controls.row(self.number, self.number_button))
        self._form.addRow("", controls.row(self.snap_button, self.join_button, self.delete_button))
        self._form.addRow(self.trace_button)

    def _enable_for(self, selected: int | None) -> None:
        super()._enable_for(selected)
        self.number.enabled = self.number_button.enabled = self.snap_button.enabled = selected == 1
        self.join_button.enabled = selected == 2
        self.trace_button.enabled = selected is not None
        if selected == 1:
            rib = self._panel.result.history.current[self._panel.table.selected[0]]
            self.number.currentIndex = 0 if rib.cervical else rib.number or self.number.currentIndex

    def _set_number(self) -> None:
        (label,), number = self._panel.table.selected, self.number.currentIndex
        if number:
            self._panel.result.edit(edits.set_number, label, number)
        else:
            self._panel.result.edit(edits.set_cervical, label)

    def _join(self) -> None:
        self._panel.result.edit(edits.join, *self._panel.table.selected)

    def _snap(self) -> None:
        panel = self._panel
        ensure_torch()
        panel.follow(panel.logic.snap(panel.volume, *panel.table.selected, model=panel.model))

    def _trace(self) -> None:
        panel = self._panel
        point = self.picker.point_in(panel.volume)
        if point is None:
            return
        self.picker.clear()
        ensure_torch()
        before = panel.result.ribs

        def select_new(ribs: RibSet) -> None:
            for label in set(ribs.labels) - set(before.labels):
                panel.select(label)

        panel.follow(panel.logic.trace(panel.volume, point, model=panel.model), select_new)
