import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from riblabel.picture_names import write_names
from riblabel.ribs import Rib, RibSet


def names(**ends):
    picture = Image.new("RGB", (300, 300))
    ribs = RibSet("CXR", tuple(Rib(label, [[0, 0], [1, 1]], confidence=0.5) for label in ends))
    write_names(picture, ribs, [np.array(ends[rib.label]) for rib in ribs], 20)
    return np.asarray(picture).astype(int)


@given(st.lists(st.integers(-30, 330), min_size=3, max_size=3))
def test_every_name_is_written_whole_wherever_the_ribs_end(heights):
    crowded = names(**{label: (100, height) for label, height in zip(("L2", "L3", "L4"), heights, strict=True)})
    assert crowded.sum() == names(L2=(100, 50), L3=(100, 150), L4=(100, 250)).sum() > 0


def test_names_side_by_side_stay_at_their_ribs():
    assert np.array_equal(names(L9=(200, 299), L10=(100, 299)), names(L9=(200, 299)) + names(L10=(100, 299)))
