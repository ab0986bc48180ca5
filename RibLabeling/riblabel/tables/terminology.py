"""The SNOMED CT terms and the label-map value of each rib."""

from __future__ import annotations

from riblabel.ribs import Rib, RibSet

CONTEXT = "RibLabeling ribs"
"""The name under which Slicer knows ``ribs.term.json``, which lies beside this file."""

type Code = tuple[str, str]
CATEGORY: Code = ("123037004", "Anatomical Structure")
SIDE_CODES: dict[str, Code] = {"left": ("7771000", "Left"), "right": ("24028007", "Right")}
RIB_CODES: dict[int | None, Code] = {
    1: ("48535007", "First rib"),
    2: ("78247007", "Second rib"),
    3: ("25888004", "Third rib"),
    4: ("25523003", "Fourth rib"),
    5: ("15339008", "Fifth rib"),
    6: ("59558009", "Sixth rib"),
    7: ("24915002", "Seventh rib"),
    8: ("5953002", "Eighth rib"),
    9: ("22565002", "Ninth rib"),
    10: ("77644006", "Tenth rib"),
    11: ("58830002", "Eleventh rib"),
    12: ("43993008", "Twelfth rib"),
    13: ("1193560003", "Thirteenth rib"),
    None: ("113197003", "Rib"),
}
_FIRST_UNNUMBERED_VALUE = 29


def terminology_entry(rib: Rib) -> str:
    """The rib as Slicer stores a segment's terminology. Cervical and unnumbered ribs get the general term."""
    codes = [f"SCT^{value}^{meaning}" for value, meaning in (CATEGORY, RIB_CODES[rib.number], SIDE_CODES[rib.side])]
    return "~".join([CONTEXT, *codes, "Anatomic codes - DICOM master list", "^^", "^^"])


def label_values(ribs: RibSet) -> dict[str, int]:
    """1-12 left, 13-24 right, 25 and 26 thirteenth, 27 and 28 cervical, and unnumbered ribs from 29 on."""
    values = {}
    unnumbered = 0
    for rib in ribs:
        right = rib.side == "right"
        if rib.number:
            values[rib.label] = 25 + right if rib.number == 13 else rib.number + 12 * right
        elif rib.cervical:
            values[rib.label] = 27 + right
        else:
            values[rib.label] = _FIRST_UNNUMBERED_VALUE + unnumbered
            unnumbered += 1
    return values
