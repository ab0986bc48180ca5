"""The Which rib is this? section."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _

from riblabel.ct.locate import locate
from riblabel.ribs import RibSet
from RibLabelingLib import controls, views


class Finding:
    def __init__(self, panel: Any, layout: Any) -> None:
        self._panel = panel
        self._ribs: RibSet | None = None
        self.box, form = controls.section(layout, _("Which rib is this?"))
        self.sentence = controls.paragraph()
        self.picker = views.PointPicker(_("Which rib"), (1.0, 1.0, 0.0), lambda: self.refresh(self._ribs))
        self.place_button = panel.button(
            _("Place a point"), _("Then click on the finding in any view. The point can be dragged."), self.picker.start
        )
        self.copy_button = panel.button(
            _("Copy"),
            _("Copy the sentence, with any doubt that it carries, for a report."),
            lambda: slicer.app.clipboard().setText(self.sentence.text),
        )
        self.sentence.styleSheet = "QLabel { font-weight: bold; }"
        form.addRow(controls.row(self.place_button, self.copy_button))
        form.addRow(self.sentence)

    def refresh(self, ribs: RibSet | None) -> None:
        self._ribs = ribs
        point = None if ribs is None else self.picker.point_in(self._panel.volume)
        self.sentence.text = "" if ribs is None or point is None else locate(ribs, point).sentence
        self.place_button.enabled = ribs is not None
        self.copy_button.enabled = point is not None

    def reset(self) -> None:
        self._ribs = None
        self.picker.clear()
