"""The Unfolded cage section, and its large window."""

from __future__ import annotations

import textwrap
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from riblabel import InputError
from riblabel.ribs import RibSet
from RibLabelingLib import controls, summary, views
from RibLabelingLib.picture import Picture


class Unfolded:
    def __init__(self, panel: Any, layout: Any) -> None:
        self._panel = panel
        self._ribs: RibSet | None = None
        self._cage: Any = None
        self.box, form = controls.section(layout, _("Unfolded cage"))
        self.picture, self.large_picture = Picture(self._on_click), Picture(self._on_click)
        frame = controls.row(self.picture)
        frame.setFixedHeight(250)
        self.slider, large_slider = _slider(), _slider()
        self.enlarge_button = panel.button(_("Enlarge"), _("Open the picture in a window of its own."), self._enlarge)
        form.addRow(frame)
        form.addRow(_("Turn ribs:"), controls.row(self.slider, self.enlarge_button))

        self.window = qt.QWidget(slicer.util.mainWindow())
        self.window.setWindowFlags(qt.Qt.Tool)
        self.window.resize(1100, 680)
        window_layout = qt.QVBoxLayout(self.window)
        window_layout.addWidget(self.large_picture, 1)
        window_layout.addWidget(large_slider)
        for picture in (self.picture, self.large_picture):
            picture.toolTip = _("Click to move the slice views there. The patient's right is on the left.")

        self.slider.connect("valueChanged(int)", lambda angle: large_slider.setValue(angle))
        large_slider.connect("valueChanged(int)", lambda angle: self.slider.setValue(angle))
        self.slider.connect("valueChanged(int)", lambda: self._draw())
        self.box.connect("contentsCollapsed(bool)", lambda: panel.refresh_soon())

    def refresh(self, ribs: RibSet | None) -> None:
        """Nothing is computed while nobody looks."""
        self.slider.enabled = self.enlarge_button.enabled = bool(ribs)
        wanted = ribs if ribs and (self.window.visible or not self.box.collapsed) else None
        if wanted is not self._ribs:
            self._ribs, self._cage, message = wanted, None, ""
            if wanted:
                self.window.windowTitle = _("Unfolded cage of {volume}").format(volume=self._panel.volume.GetName())
                try:
                    self._cage = self._panel.logic.unfold(self._panel.volume)
                except InputError as refusal:
                    message = summary.in_panel_terms(str(refusal))
            self._draw()
            if message:
                self.picture.text = textwrap.fill(message, 50)

    def reset(self) -> None:
        self._ribs = self._cage = None
        self.window.hide()
        self._draw()

    def _draw(self) -> None:
        image = self._cage.picture(self.slider.value) if self._cage else None
        self.picture.display(image)
        self.large_picture.display(image if self.window.visible else None)

    def _enlarge(self) -> None:
        self.window.show()
        self._panel.refresh()
        self._draw()

    def _on_click(self, column: float, row: float) -> None:
        point = self._cage.pixel_to_lps(column, row, self.slider.value)
        if point is not None:
            if label := self._cage.label_at(column, row):
                self._panel.table.select(label)
            self._panel.finding.picker.place(self._panel.volume, point)
            views.jump_to(self._panel.volume, point)
            self._panel.refresh_soon()


def _slider() -> Any:
    slider = qt.QSlider(qt.Qt.Horizontal)
    slider.setRange(-180, 180)
    slider.singleStep, slider.pageStep = 5, 30
    slider.toolTip = _("Turn every rib about its own axis.")
    return slider
