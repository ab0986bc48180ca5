"""A case of a cohort, and the name of its result folder."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from riblabel.ribs import Modality

SUMMARY, GALLERY = "summary.csv", "index.html"
IMAGE_SUFFIX = re.compile(
    r"\.(nii(\.gz)?|hdr(\.gz)?|nrrd|nhdr|mh[ad]|zip|dcm|dicom|ima|png|jpe?g|tiff?|bmp)$", re.IGNORECASE
)
_LONGEST_NAME_BYTES = 120
_RESERVED = re.compile(rf"{SUMMARY}|{GALLERY}|(con|prn|aux|nul|com\d|lpt\d)(\..*)?|", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """``name`` is that of its result folder. Without a ``modality``, the input's header tells."""

    name: str
    path: Path
    modality: Modality | None = None
    series: str | None = None
    orientation: str | None = None
    spacing: float | None = None


def folder_name(text: str) -> str:
    """The text as one folder name that every system accepts."""
    name = re.sub(r"[^\w\-., ]", "_", unicodedata.normalize("NFC", text)).strip(". ")
    if len(name.encode()) > _LONGEST_NAME_BYTES:
        name = f"{name.encode()[-_LONGEST_NAME_BYTES:].decode(errors='ignore')}_{_mark(text)}"
    return f"_{name}" if _RESERVED.fullmatch(name) else name


def named_after_paths(cases: Sequence[Case], root: Path) -> list[Case]:
    """Name each case that has no name after its path below ``root``: ``a/b.nii.gz`` becomes ``a_b``."""

    def below_root(case: Case) -> str:
        parts = case.path.relative_to(root).parts if case.path.is_relative_to(root) else case.path.parts[-2:]
        return "/".join(parts or root.parts[-1:])

    def plain(case: Case) -> str:
        return folder_name(IMAGE_SUFFIX.sub("", below_root(case)) + (f"_series{case.series}" if case.series else ""))

    uses = Counter((case.name or plain(case)).casefold() for case in cases)
    named = []
    for case in cases:
        name = case.name or plain(case)
        if not case.name and uses[name.casefold()] > 1:
            source = below_root(case) if case.path.is_relative_to(root) else case.path
            name = f"{name}_{_mark(f'{source} {case.orientation} {case.spacing} {case.modality}')}"
        named.append(replace(case, name=name))
    return named


def _mark(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
