import numpy as np
import SimpleITK as sitk

from riblabel.cxr.landmarks import LABELS
from riblabel.cxr.metrics import keypoints, score


def image_of(pixels):
    return sitk.GetImageFromArray(np.ascontiguousarray(pixels, dtype=np.float32))


def wrong_labels(result, reference):
    """The labels that miss the paper's criterion."""
    scored = score([keypoints(result)], [reference])
    return [label for label, wrong in zip(LABELS, scored.judged[0] & ~scored.right[0], strict=True) if wrong]
