"""Renders the tutorial's pictures with Slicer's own views: `python -m Testing.slicer_pictures`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import slicer
from PIL import Image

from Testing import demo_data
from Testing.slicer_standin import application, widgets
from Testing.slicer_standin.application import click, load_volume, select_rows, settle
from Testing.slicer_standin.views import SliceView, ThreeDView

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "docs" / "images"
SIZE = (440, 440)


def grab(widget):
    shot = widget._real.grab().toImage()
    return Image.frombytes("RGB", (shot.width(), shot.height()), bytes(shot.constBits()), "raw", "BGRX")


def side_by_side(*pictures):
    whole = Image.new("RGB", (sum(p.width + 4 for p in pictures) - 4, pictures[0].height), "white")
    for index, picture in enumerate(pictures):
        whole.paste(picture, (sum(p.width + 4 for p in pictures[:index]), 0))
    return whole


def save(picture, name):
    if name.endswith(".png"):
        picture.quantize(128, Image.Quantize.FASTOCTREE).save(FOLDER / name, optimize=True)
    else:
        picture.save(FOLDER / name, quality=80, subsampling=0, optimize=True)


def run(module, path, name):
    widget = application.open_module(module)
    widget.parent.resize(440, 580)
    widget.panel.selector.setCurrentNode(load_volume(path, name))
    settle(widget.panel)
    click(widget.panel, widget.panel.run_button)
    assert not widgets.user.messages, widgets.user.messages
    return widget, widget.panel


def picture_ct(path):
    widget, panel = run("RibLabeling", path, "Chest CT")
    panel.volume.GetDisplayNode().SetAutoWindowLevel(False)
    panel.volume.GetDisplayNode().SetWindowLevel(1500, 300)
    cage, coronal, axial = (
        ThreeDView(SIZE),
        SliceView(panel.volume, "Coronal", SIZE),
        SliceView(panel.volume, size=SIZE),
    )
    centre = np.vstack([rib.points for rib in panel.result.ribs]).mean(axis=0) * (-1, -1, 1)
    camera = cage.renderer.GetActiveCamera()
    camera.SetFocalPoint(*centre)
    camera.SetPosition(*(centre + np.array([0, 700, 0])))
    camera.SetViewUp(0, 0, 1)
    cage.renderer.ResetCameraClippingRange()
    select_rows(panel, "L7")
    save(grab(widget.parent), "slicer-panel.png")
    save(side_by_side(cage.picture(), coronal.picture()), "slicer-views.jpg")

    panel.unfolded.box.collapsed = False
    click(panel, panel.unfolded.enlarge_button)
    panel.unfolded.window.resize(900, 540)
    click(panel, panel.finding.place_button)
    axial.click(panel.result.ribs["L7"].points[142] * (-1, -1, 1))
    axial.logic.FitSliceToBackground()
    axial.node.JumpSliceByOffsetting(*panel.finding.picker.node.GetNthControlPointPosition(0))
    settle(panel)
    print(panel.finding.sentence.text)
    save(grab(panel.unfolded.large_picture), "slicer-unfolded.jpg")
    save(axial.picture(), "slicer-which-rib.jpg")
    application.close_module(widget)
    for view in (cage, coronal, axial):
        view.close()


def picture_radiograph(path):
    widget, panel = run("RibLabelingCXR", path, "Chest radiograph")
    view = SliceView(panel.volume, size=(540, 580))
    save(side_by_side(grab(widget.parent), view.picture()), "slicer-radiograph.jpg")
    application.close_module(widget)
    view.close()


if __name__ == "__main__":
    sys.path += [str(ROOT / "RibLabeling"), str(ROOT / "RibLabelingCXR")]
    FOLDER.mkdir(exist_ok=True)
    for make, file in ((picture_ct, "chest_ct.nii.gz"), (picture_radiograph, "chest_radiograph.dcm")):
        with tempfile.TemporaryDirectory() as temporary:
            application.start_scene(temporary)
            make(demo_data.fetch() / file)
            slicer.mrmlScene.Clear()
