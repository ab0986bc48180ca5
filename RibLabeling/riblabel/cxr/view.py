"""Refusing what is no frontal chest, and putting right one that is inverted or turned."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from riblabel.cxr.model import Model
from riblabel.cxr.preprocess import content_box, frame
from riblabel.cxr.view_net import POSES, THUMBNAIL, posed
from riblabel.errors import InputError
from riblabel.io.radiograph import Radiograph

NOT_A_CHEST = (
    "This does not look like a frontal chest radiograph; give a PA or AP view of the chest, "
    "not a lateral view or another body part, and if the chest is small in the picture, as in a screenshot, crop to it."
)
_REFUSED_ABOVE = 0.5
_HEART_LOGIT = 0.5
_TURNS = {1: "a quarter turn anticlockwise", 2: "half a turn", 3: "a quarter turn clockwise"}


@dataclass(frozen=True)
class View:
    """How an image differs from the conventional display."""

    quarter_turns: int = 0
    """Anticlockwise."""
    inverted: bool = False
    heart_on_the_right: bool = False
    """The patient's right, if the sides are as taken."""

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self.inverted:
            warnings.append("The image shows bone dark; it was inverted for labelling.")
        if self.quarter_turns:
            warnings.append(f"The image is turned by {_TURNS[self.quarter_turns]}; it was set upright for labelling.")
        if self.heart_on_the_right:
            warnings.append(
                "The heart appears on the patient's right. If the image is mirrored, left and right are swapped in "
                "this result; dextrocardia or an oblique view can look the same. Check the side marker."
            )
        return warnings


@torch.inference_mode()
def judge_view(model: Model, radiograph: Radiograph) -> View:
    """By the votes of the thumbnail in all eight poses. Raises ``InputError`` for what is no frontal chest."""
    pixels = radiograph.pixels
    thumbnail = torch.from_numpy(frame(pixels, THUMBNAIL, content_box(pixels)).pixels)[None].to(model.device)
    copies = torch.stack([posed(thumbnail, pose) for pose in range(POSES)])
    logits, _ = model.view(copies)
    if logits.softmax(dim=1)[:, POSES].mean() > _REFUSED_ABOVE:
        raise InputError(NOT_A_CHEST)
    poses = np.arange(POSES)
    combined = (poses[:, None] + poses) % 4 + 4 * ((poses[:, None] >= 4) ^ (poses >= 4))
    pose = int(logits.cpu().numpy()[poses, combined].sum(axis=1).argmax())
    upright = copies[int(np.argmin(combined[pose]))]
    _, heart = model.view(torch.stack([upright, upright.flip(-1)]))
    return View(pose % 4, pose >= 4, bool(heart[0] - heart[1] > 2 * _HEART_LOGIT))
