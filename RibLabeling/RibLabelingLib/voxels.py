"""An image on its way to the core library, in a form that can be sent to the worker."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from riblabel.ribs import Geometry


@dataclass(frozen=True)
class Voxels:
    array: NDArray
    """Indexed (slice, row, column), with colour channels on a fourth axis."""
    geometry: Geometry
    orientation: str | None = None
    """Given where a user has stated that the geometry is the patient's."""
    tags: Mapping[str, str] = field(default_factory=dict)

    def image(self) -> Any:
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(self.array, isVector=self.array.ndim == 4)
        image.SetSpacing(self.geometry.spacing)
        image.SetOrigin(self.geometry.origin)
        image.SetDirection(self.geometry.direction)
        for key, value in self.tags.items():
            image.SetMetaData(key, value)
        return image

    def scan(self) -> Any:
        from riblabel.io.scan import read_scan

        return read_scan(self.image(), orientation=self.orientation)
