"""Sorting CT slices into volumes, and choosing the one to read."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io.dicom.slices import Slice
from riblabel.io.voxels import MIN_SLICES

SAME_PLACE_MM = 0.02
_FEW_REPEATS = 0.2
_PLAIN_LENGTH_MM = 100
_MAX_LISTED = 12


@dataclass(eq=False)
class Stack:
    """Parallel slices of one series and size."""

    slices: list[Slice]
    name: str = ""
    """What ``--series`` calls it: the series number, with ``.1``, ``.2`` where several share it."""

    @cached_property
    def oriented(self) -> bool:
        return all(one.cosines is not None and one.position is not None for one in self.slices)

    @cached_property
    def normal(self) -> NDArray:
        cosines = self.slices[0].cosines
        normal = np.cross(*cosines) if self.oriented and cosines is not None else np.array([0.0, 0.0, 1.0])
        return np.asarray(normal / np.linalg.norm(normal))

    @cached_property
    def positions(self) -> NDArray:
        """Without an orientation, the slices are set out along z, starting from the first instance."""
        places = np.array([[0, 0, one.height or 0] if one.position is None else one.position for one in self.slices])
        if self.oriented:
            return places
        first = min(range(len(places)), key=lambda i: (self.slices[i].instance, self.slices[i].frame))
        return np.outer(np.linalg.norm(places - places[first], axis=1), self.normal)

    @cached_property
    def places(self) -> list[list[int]]:
        """The indices of the slices at each place, in order along the normal, and there by instance."""
        heights = self.positions @ self.normal
        order = np.argsort(heights)
        runs = np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_PLACE_MM) + 1)
        return [sorted(run.tolist(), key=lambda i: (self.slices[i].instance, self.slices[i].frame)) for run in runs]

    @property
    def length(self) -> float:
        return float(np.ptp(self.positions @ self.normal))

    @property
    def plane(self) -> str:
        return ("sagittal", "coronal", "axial")[np.abs(self.normal).argmax()] if self.oriented else "unoriented"

    @property
    def derived(self) -> bool:
        return "DERIVED" in self.slices[0].image_type

    def __str__(self) -> str:
        """Free text such as the series description is left out, since people type names into it."""
        count, kernel = len(self.places), self.slices[0].kernel
        facts = [self.plane, f"{count} slices {self.length / max(count - 1, 1):.2g} mm apart"]
        facts += [f"kernel {kernel}"] * bool(re.fullmatch(r"[\w+ -]{1,16}", kernel)) + ["derived"] * self.derived
        return f"{self.name} ({', '.join(facts)})"


def stacks_of(slices: list[Slice]) -> list[Stack]:
    """Every set of slices that could be one volume, with its name."""
    # The same file twice over is one slice; the position counts because some anonymisers repeat one UID.
    distinct = {(one.uid, one.frame, one.instance, one.phases, _key(one.position)): one for one in slices}
    ordered = sorted(distinct.values(), key=lambda one: (one.series_number, one.series_uid, one.instance, one.frame))
    # Others give every file a series UID of its own, which leaves the series number to go by.
    if len({one.series_uid for one in ordered}) == len(ordered):
        ordered = [replace(one, series_uid=str(one.series_number)) for one in ordered]
    alike = _grouped(ordered, lambda one: (one.study, one.series_uid, one.size, "LOCALIZER" in one.image_type))
    stacks = [phase for group in alike for parallel in _parallel(group) for phase in _phases(Stack(parallel))]
    volumes = [stack for stack in stacks if is_volume(stack)]
    for same in _grouped(volumes, lambda stack: stack.slices[0].series_number):
        for index, stack in enumerate(same, 1):
            stack.name = str(stack.slices[0].series_number) + f".{index}" * (len(same) > 1)
    return stacks


def is_volume(stack: Stack) -> bool:
    return len(stack.places) >= MIN_SLICES and "LOCALIZER" not in stack.slices[0].image_type


def _key(values: NDArray | None) -> bytes:
    return b"" if values is None else values.tobytes()


def _grouped(items: Iterable, key: Callable[..., Hashable]) -> list[list]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _parallel(slices: list[Slice]) -> list[list[Slice]]:
    """Grouped by orientation and pixel size, allowing for the rounding of both."""
    groups: list[tuple[NDArray, list[Slice]]] = []
    for one in slices:
        grid = np.zeros(8)
        grid[:6], grid[6:] = (
            0 if one.cosines is None else one.cosines.ravel(),
            0 if one.spacing is None else one.spacing,
        )
        members = next((members for other, members in groups if np.abs(grid - other).max() < 1e-3), None)
        if members is None:
            groups.append((grid, [one]))
        else:
            members.append(one)
    return [members for _, members in groups]


def _phases(stack: Stack) -> list[Stack]:
    """A series that covers the same anatomy several times is several volumes."""
    tags = [(*one.phases, one.image_type) for one in stack.slices]
    for values in zip(*tags, strict=True):
        if 1 < len(set(values)) <= len(values) // MIN_SLICES:
            pairs = _grouped(zip(values, stack.slices, strict=True), lambda pair: pair[0])
            parts = [Stack([one for _, one in group]) for group in pairs]
            if sum(part.length for part in parts) > (1 + _FEW_REPEATS) * stack.length:
                return [phase for part in parts for phase in _phases(part)]
    repeats = Counter(rank for place in stack.places for rank in range(len(place)))
    if repeats[1] <= _FEW_REPEATS * repeats[0] or repeats[0] < MIN_SLICES:
        return [stack]
    return [Stack([stack.slices[place[rank]] for place in stack.places if rank < len(place)]) for rank in repeats]


def choose(volumes: list[Stack], series: str | int | None) -> Stack:
    """The named volume, or the only one, or the only original axial one beside reformats of the same study."""
    if series is not None:
        wanted = str(series).strip()
        chosen = [one for one in volumes if wanted in (one.name, one.name.split(".")[0], one.slices[0].series_uid)]
        if not chosen:
            raise InputError(f"There is no CT series {wanted}; choose one of these with --series: {_listed(volumes)}.")
        volumes = chosen
    if len(volumes) == 1:
        return volumes[0]
    if len({one.slices[0].study for one in volumes}) > 1:
        raise InputError(
            "There are CT series of several studies or patients here; "
            f"use `riblabel batch`, or choose one with --series: {_listed(volumes)}."
        )
    axial = [one for one in volumes if one.plane == "axial"]
    plain = [one for one in axial if not one.derived] or axial
    if len(plain) == 1 and plain[0].length >= max(_PLAIN_LENGTH_MM, 0.8 * max(one.length for one in axial)):
        return plain[0]
    raise InputError(f"There are {len(volumes)} CT series; choose one with --series: {_listed(volumes)}.")


def _listed(volumes: list[Stack]) -> str:
    more = len(volumes) - _MAX_LISTED
    return ", ".join(map(str, volumes[:_MAX_LISTED])) + f" and {more} more" * (more > 0)
