"""What the CT network tells apart."""

from __future__ import annotations

import numpy as np

BACKGROUND, FIRST, TWELFTH, INTERMEDIATE = range(4)
CLASS_NAMES = ("background", "first rib", "twelfth rib", "intermediate rib")
TUBE_RADIUS_MM = 3.0

# The coarse levels name each rib: 0 is no rib, 1 to 13 are the numbers, then comes the cervical rib.
CERVICAL = 14
RIB_NAMES = 15
EXTRA_NUMBERS = (0, 13)
"""In counting, the cervical rib stands at 0."""
CLASS_OF_NAME = np.array([BACKGROUND, FIRST, *[INTERMEDIATE] * 10, TWELFTH, TWELFTH, INTERMEDIATE])

# They also describe the rib in each cell. These are the coarse head's channels:
NAME = slice(0, RIB_NAMES)
OUTWARDS = slice(RIB_NAMES, RIB_NAMES + 3)  # the direction away from the spine, (x, y, z)
IS_LEFT = RIB_NAMES + 3
IS_HEAD = RIB_NAMES + 4
COARSE_CHANNELS = RIB_NAMES + 5

USUAL_LENGTH_MM = np.array([42, 104, 190, 240, 272, 290, 298, 296, 280, 256, 224, 168, 98, 45])
"""In an adult, from head to cartilage: the cervical rib, then ribs 1 to 13."""
