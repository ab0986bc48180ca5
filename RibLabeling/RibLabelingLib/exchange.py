"""The Export and import section."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from riblabel import InputError
from riblabel.grid import check_same_grid
from riblabel.io.export import FORMATS, export, read_result
from riblabel.ribs import RibSet
from RibLabelingLib import controls, views, volumes


def export_ribs(logic: Any, volume: Any, name: str, path: Path, *, overwrite: bool = False) -> None:
    """Write the corrected ribs in one of ``riblabel.io.export.FORMATS``, in the space of the volume's file."""
    scan, ribs = logic.scan_and_ribs(volume) if FORMATS[name].needs_scan else (None, logic.results.ribs_of(volume))
    export(ribs, name, path, scan=scan, overwrite=overwrite)


class Exchange:
    def __init__(self, panel: Any, layout: Any) -> None:
        self._panel = panel
        self._folder = Path.home()
        self.names = [name for name, kind in FORMATS.items() if panel.modality in kind.modalities]
        self.box, form = controls.section(layout, _("Export and import"))
        self.format = qt.QComboBox()
        self.format.addItems([FORMATS[name].title for name in self.names])
        self.format.toolTip = _("A training case holds the image too; the other formats hold only the ribs.")
        self.export_button = panel.button(_("Export..."), _("Write the ribs with your corrections."), self._export)
        self.import_button = panel.button(
            _("Import..."), _("Go on with a ribs.json or .mrk.json that was made from this image."), self._import
        )
        self.status = controls.paragraph()
        form.addRow(controls.row(self.format, self.export_button, self.import_button))
        form.addRow(self.status)

    def refresh(self, ribs: RibSet | None) -> None:
        self.export_button.enabled = self.format.enabled = bool(ribs)
        self.import_button.enabled = self._panel.run_button.enabled

    def reset(self) -> None:
        self.status.text = ""

    def _export(self) -> None:
        name = self.names[self.format.currentIndex]
        kind = FORMATS[name]
        chosen = qt.QFileDialog.getSaveFileName(self.box, _("Export ribs"), str(self._folder / kind.file_name), "")
        if not chosen:
            return
        # The dialog has asked before replacing a file, but only one of the very name that was typed.
        as_typed = chosen.lower().endswith(kind.suffixes)
        path = Path(chosen if as_typed or not kind.suffixes else chosen + kind.suffixes[0])
        with slicer.util.WaitCursor():
            export_ribs(self._panel.logic, self._panel.volume, name, path, overwrite=as_typed)
        self._folder = path.parent
        self.status.text = _("Wrote {name}.").format(name=path.name)

    def _import(self) -> None:
        panel, volume = self._panel, self._panel.volume
        volumes.check_usable(volume)
        paths = qt.QFileDialog.getOpenFileNames(self.box, _("Import ribs"), str(self._folder), _("Ribs (*.json)"))
        if not paths:
            return
        self._folder, grid = Path(paths[0]).parent, volumes.geometry_of(volume)
        ribs = read_result(*paths, radiograph=grid if panel.modality == "CXR" else None)
        if ribs.modality != panel.modality:
            raise InputError(
                _("This is a result for another kind of image; import it in the other Rib Labeling module.")
            )
        try:
            check_same_grid(ribs, grid)
        except InputError:
            # A CT's ribs are in millimetres, and still fit a cropped or resampled copy of their scan.
            if ribs.modality == "CXR":
                raise
            question = _(
                "These ribs were found in an image of another size or position, perhaps another patient's. "
                "Import them all the same?"
            )
            if not slicer.util.confirmYesNoDisplay(question):
                return
        if panel.may_replace_ribs():
            panel.logic.results.put(volume, ribs)
            views.centre_3d_views()
            self.status.text = _("Read {name}.").format(name=Path(paths[0]).name)
