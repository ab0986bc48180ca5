"""What the panel says about a result as a whole."""

from __future__ import annotations

from slicer.i18n import tr as _

from riblabel.revision import anchor_of
from riblabel.ribs import SIDES, RibSet


def overview(ribs: RibSet) -> str:
    """How many ribs there are, what their numbers rest on, and which are absent."""
    left, right = (len(ribs.on_side(side)) for side in SIDES)
    sentences = [_("Ribs: {left} left, {right} right.").format(left=left, right=right)]
    anchors = {
        "both": _("counted from both ends of the cage"),
        "top": _("counted down from the first rib"),
        "bottom": _("counted up from the lowest rib"),
        "none": _("not anchored at either end of the cage"),
        "user": _("set by you"),
        "model": _("given by the model"),
    }
    on_left, on_right = (anchors[anchor_of(ribs, side)] for side in SIDES)
    if on_left == on_right:
        sentences.append(_("Numbers {anchor}.").format(anchor=on_left))
    else:
        sentences.append(_("Left numbers {left}; right numbers {right}.").format(left=on_left, right=on_right))
    for reason, sentence in (("out of view", _("Out of view: {ribs}.")), ("not found", _("Not found: {ribs}."))):
        if labels := [label for label, why in ribs.absent.items() if why == reason]:
            sentences.append(sentence.format(ribs=", ".join(labels)))
    if ribs.details.get("orientation_assumed"):
        sentences.append(_("The patient's right is taken to be on the image's left."))
    return " ".join(sentences)


def cautions(ribs: RibSet, mirrored: bool) -> list[str]:
    doubtful = ", ".join(rib.label for rib in ribs if rib.doubtful)
    check = [_("Check before use: {ribs}.").format(ribs=doubtful)] if doubtful else []
    if mirrored:
        check.append(_("A transform mirrors the image. The labels give the sides as they were without it."))
    return [*check, *ribs.warnings]


def in_panel_terms(refusal: str) -> str:
    """A refusal of the core library, with the panel's remedy in place of the command line's."""
    remedies = {
        "with --orientation": _("in the panel's Advanced section"),
        " or pass --overwrite": "",
        "`riblabel cxr`": _("the Rib Labeling CXR module"),
        "`riblabel ct`": _("the Rib Labeling module"),
    }
    if refusal.startswith("No ribs were found"):
        refusal += " " + _("If the views show it the wrong way round, say so in the panel's Advanced section.")
    for command, remedy in remedies.items():
        refusal = refusal.replace(command, remedy)
    return refusal
