"""The way forward for a CT whose header gives no orientation or a wrong one."""

from __future__ import annotations

from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from riblabel import InputError
from riblabel.grid import voxel_axes
from RibLabelingLib import controls, volumes


def state_orientation(volume: Any, marked_lps: str) -> Any:
    """The volume in its true orientation: itself if that is the displayed one, or else a turned copy.

    ``marked_lps`` names the patient's directions that the volume now has as its L, P and S: ``LAI`` if upside down
    and front to back.
    """
    from riblabel.io.placement import orientation_code, parse_orientation

    turn = parse_orientation(marked_lps)
    geometry = volumes.geometry_of(volume)
    if not np.array_equal(turn, np.eye(3)):
        index_to_ras = np.eye(4)
        index_to_ras[:3] = volumes.FLIP[:, None] * (turn @ np.column_stack([voxel_axes(geometry), geometry.origin]))
        name = _("{volume} reoriented").format(volume=volume.GetName())
        volume = slicer.util.addVolumeFromArray(slicer.util.arrayFromVolume(volume), index_to_ras, name)
    volume.SetAttribute(volumes.STATED_ORIENTATION, orientation_code(turn @ voxel_axes(geometry)))
    return volume


class OrientationRows:
    def __init__(self, panel: Any, form: Any) -> None:
        self._panel = panel
        self._letters = "LRPASI"
        names = (_("left"), _("right"), _("back"), _("front"), _("head"), _("feet"))
        form.addRow(
            controls.paragraph(
                _(
                    "If the views show the scan the wrong way round, say what really lies at each side of them. "
                    "Left and right cannot be checked afterwards, so be sure of them."
                )
            )
        )
        self.sides = {}
        for marker in "LPS":
            box = self.sides[marker] = qt.QComboBox()
            box.addItems(list(names))
            box.currentIndex = self._letters.index(marker)
            box.toolTip = _("The part of the patient that the views now show on their {marker} side.").format(
                marker=marker
            )
            form.addRow(_("Side {marker} is the patient's:").format(marker=marker), box)
        self.button = panel.button(
            _("State orientation"),
            _("Vouch for this orientation. If it is not the displayed one, a turned copy of the volume is made."),
            self._state,
        )
        form.addRow(self.button)

    def _state(self) -> None:
        volume = self._panel.volume
        volumes.check_usable(volume)
        if volume.GetParentTransformNode():
            raise InputError(_("The volume is under a transform; harden or remove it before stating its orientation."))
        chosen = [box.currentIndex for box in self.sides.values()]
        if len({index // 2 for index in chosen}) < 3:
            raise InputError(_("Choose one each of left or right, back or front, and head or feet."))
        stated = state_orientation(volume, "".join(self._letters[index] for index in chosen))
        for marker, box in self.sides.items():
            box.currentIndex = self._letters.index(marker)
        self._panel.selector.setCurrentNode(stated)
        self._panel.run()
