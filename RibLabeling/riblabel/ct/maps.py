"""What the network says about a scan."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.volume import Volume


@dataclass(frozen=True)
class Maps:
    rib: Volume
    """The paper's combined probability: that a voxel lies in any rib's 3 mm tube."""
    first: Volume
    twelfth: Volume
    coarse: Volume
    """The coarse head's logits, with its channels (see ``classes``) on a fourth axis."""

    def classes(self) -> NDArray:
        """Each voxel's most probable class."""
        some = self.rib.array > 0.25
        rib, first, twelfth = (volume.array[some].astype(float) for volume in (self.rib, self.first, self.twelfth))
        classes = np.zeros(some.shape, np.uint8)
        classes[some] = np.argmax([1 - rib, first, twelfth, rib - first - twelfth], axis=0)
        return classes
