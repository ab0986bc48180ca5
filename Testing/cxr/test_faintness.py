import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from riblabel import label_radiograph
from riblabel.cxr.faintness import faint_ribs
from riblabel.cxr.landmarks import LABELS, control_points
from riblabel.cxr.phantom import make_phantom


def resected(pixels, rib):
    """The rib's band filled from above and below."""
    pixels = pixels.astype(np.float32)
    for column, row in np.unique(np.rint(rib.points).astype(int), axis=0):
        top, bottom = row - 11, row + 11
        pixels[top:bottom, column] = np.linspace(pixels[top, column], pixels[bottom, column], bottom - top)
    return pixels


def chest_without(label, seed):
    image, truth = make_phantom(seed)
    pixels = resected(sitk.GetArrayFromImage(image), truth[label])
    return pixels + np.random.default_rng(seed).normal(0, 15, pixels.shape).astype(np.float32), truth


def faint_labels(pixels, truth, zoom=1):
    controls = np.array([control_points(truth[label].points) for label in LABELS])
    return np.array(LABELS)[faint_ribs(ndimage.zoom(pixels, zoom, order=1), controls * zoom, 1 / zoom)].tolist()


@pytest.mark.parametrize(("label", "seed"), [("R6", 0), ("L7", 1), ("R8", 2)])
def test_a_resected_rib_is_marked_and_the_others_keep_their_numbers(label, seed):
    pixels, truth = chest_without(label, seed)
    result = label_radiograph(sitk.GetImageFromArray(pixels))
    assert [rib.label for rib in result if rib.inferred] == [label]
    assert result[label].doubtful
    assert "may be missing" in result[label].notes[0]
    assert max(np.linalg.norm(result[rib.label].keypoint - rib.keypoint) for rib in truth) < 7.5


def test_a_fixed_point_on_a_resected_rib_is_the_users_word():
    pixels, truth = chest_without("R6", 0)
    rib = label_radiograph(sitk.GetImageFromArray(pixels), fixed={"R6": truth["R6"].keypoint})["R6"]
    assert not rib.doubtful
    assert not rib.notes


@pytest.mark.parametrize("seed", range(5))
def test_the_faint_rib_is_the_same_whatever_the_contrast_shading_and_scale(seed):
    random = np.random.default_rng(seed)
    label = f"{random.choice(['L', 'R'])}{random.integers(6, 9)}"
    pixels, truth = chest_without(label, seed)
    zoom = random.uniform(0.6, 1.5)
    shaded = random.uniform(0.001, 10) * (pixels + random.uniform(-9, 9) * np.arange(len(pixels))[:, None])
    assert faint_labels(shaded, truth, zoom) == [label]


@pytest.mark.parametrize("labels", [["L6", "L7"], ["R7", "R8"], []])
def test_neighbours_that_are_resected_together_are_both_faint(labels):
    image, truth = make_phantom()
    pixels = sitk.GetArrayFromImage(image).astype(np.float32)
    for label in labels:
        pixels = resected(pixels, truth[label])
    assert faint_labels(pixels, truth) == labels
