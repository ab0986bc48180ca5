"""The result: ribs with their labels and centerlines."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.errors import InputError

Side = Literal["left", "right"]
Modality = Literal["CT", "CXR"]
Anchor = Literal["both", "top", "bottom", "none", "user", "model"]
"""What the numbers were counted from: the cage's ends, nothing, a correction, or (radiographs) the model."""

SIDES: tuple[Side, Side] = ("left", "right")
HIGHEST_NUMBER = 13
DOUBTFUL_BELOW = 0.8
_LABEL = re.compile(r"[LR](1[0-3]|[1-9]|c|\?[a-z]+)")


def numbered_label(side: Side, number: int) -> str:
    return f"{side[0].upper()}{number}"


def cervical_label(side: Side) -> str:
    return f"{side[0].upper()}c"


def unnumbered_label(side: Side, index: int) -> str:
    """``L?a``, ``L?b``, ... for index 0, 1, ...; after ``z`` come ``za``, ``zb``."""
    return f"{side[0].upper()}?{'z' * (index // 26)}{chr(ord('a') + index % 26)}"


def opposite_label(label: str) -> str:
    """The same rib on the other side."""
    return ("R" if label[0] == "L" else "L") + label[1:]


@dataclass(frozen=True, eq=False)
class Rib:
    """One rib. ``points`` run from the spine outwards: LPS mm in CT, [column, row] in a radiograph."""

    label: str
    points: NDArray
    confidence: float = 1.0
    keypoint: NDArray | None = None
    """Radiographs only."""
    inferred: bool = False
    """Radiographs only: the key point was placed from its neighbours, not seen."""
    head_in_view: bool = True
    cut: bool = False
    """Part of the rib lies outside the field of view."""
    bridged: tuple[tuple[float, float], ...] = ()
    """Stretches where no bone was seen, as (from, to) in mm along ``points``."""
    notes: tuple[str, ...] = ()
    edited: bool = False
    reviewed: bool = False

    def __post_init__(self) -> None:
        if not _LABEL.fullmatch(self.label):
            raise InputError(f"{self.label!r} is not a rib label; use L1 to L13, R1 to R13, Lc, Rc or L?a.")
        points = np.array(self.points, dtype=float)
        if points.ndim != 2 or len(points) < 2 or not np.isfinite(points).all():
            raise InputError(f"Rib {self.label} needs at least two points with finite coordinates.")
        if not 0 <= self.confidence <= 1:
            raise InputError(f"The confidence of rib {self.label} must lie between 0 and 1.")
        points.flags.writeable = False
        object.__setattr__(self, "points", points)

    @property
    def side(self) -> Side:
        return "left" if self.label[0] == "L" else "right"

    @property
    def number(self) -> int | None:
        return int(self.label[1:]) if self.label[1:].isdigit() else None

    @property
    def cervical(self) -> bool:
        return self.label[1:] == "c"

    @property
    def length(self) -> float:
        """Along the centerline, in the unit of ``points``."""
        return curves.length(self.points)

    @property
    def doubtful(self) -> bool:
        """A person should look at this rib before its number is used."""
        unnumbered = self.number is None and not self.cervical
        return not self.reviewed and (unnumbered or self.confidence < DOUBTFUL_BELOW)


@dataclass(frozen=True)
class Geometry:
    """The image's voxel grid in LPS mm, as ITK states it; ``direction`` is a row-major 3 x 3 matrix."""

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class RibSet:
    """The ribs of one image: left before right; cervical, numbered, then unnumbered."""

    modality: Modality
    ribs: tuple[Rib, ...]
    warnings: tuple[str, ...] = ()
    anchor: Anchor = "none"
    absent: Mapping[str, str] = field(default_factory=dict)
    """Labels that were not found, each with its reason: ``out of view`` or ``not found``."""
    geometry: Geometry | None = None
    model: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further facts about the run, as JSON values."""

    def __post_init__(self) -> None:
        labels = [rib.label for rib in self.ribs]
        axes = 3 if self.modality == "CT" else 2
        for rib in self.ribs:
            if labels.count(rib.label) > 1:
                raise InputError(f"Two ribs are labelled {rib.label}; give each rib its own label.")
            if rib.points.shape[1] != axes:
                raise InputError(f"The points of rib {rib.label} need {axes} coordinates in a {self.modality} result.")
        ordered = sorted(self.ribs, key=lambda rib: (rib.side, not rib.cervical, rib.number or np.inf, rib.label))
        object.__setattr__(self, "ribs", tuple(ordered))
        object.__setattr__(self, "absent", {k: v for k, v in self.absent.items() if k not in labels})

    def __getitem__(self, label: str) -> Rib:
        return {rib.label: rib for rib in self.ribs}[label]

    def __contains__(self, label: object) -> bool:
        return label in self.labels

    def __iter__(self) -> Iterator[Rib]:
        return iter(self.ribs)

    def __len__(self) -> int:
        return len(self.ribs)

    @property
    def labels(self) -> list[str]:
        return [rib.label for rib in self.ribs]

    def on_side(self, side: Side) -> list[Rib]:
        return [rib for rib in self.ribs if rib.side == side]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write ``ribs.json``, whole or not at all."""
        from riblabel.io.ribs_json import save

        save(self, path)
