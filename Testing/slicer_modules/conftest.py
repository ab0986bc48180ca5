import sys

import pytest
import slicer

from Testing.slicer_standin import application, widgets

application.install()


@pytest.fixture(autouse=True)
def a_scene(tmp_path_factory, monkeypatch):
    """A real scene. The test fails on an exception in a slot or an observer, or on a dialog that it did not read."""
    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, traceback: raised.append(error))
    widgets.user.messages.clear()
    widgets.user.answers.clear()
    scene = application.start_scene(tmp_path_factory.mktemp("slicer"))
    yield scene
    scene.Clear()
    slicer.app.processEvents()
    if raised:
        raise raised[0]
    assert widgets.user == widgets.User()


@pytest.fixture
def the_user():
    return widgets.user


@pytest.fixture(scope="session")
def the_workers():
    """One warm worker for each module, handed from test to test, which saves importing torch each time."""
    workers = {}
    yield workers
    for worker in filter(None, workers.values()):
        worker.stop()


@pytest.fixture
def open_module(a_scene, the_workers):
    opened = {}

    def open_(name):
        opened[name] = widget = application.open_module(name)
        widget.logic.jobs.worker = the_workers.pop(name, None)
        return widget.panel

    yield open_
    for name, widget in opened.items():
        widget.logic.forget_image()
        the_workers[name], widget.logic.jobs.worker = widget.logic.jobs.worker, None
        application.close_module(widget)


@pytest.fixture
def a_panel(open_module):
    return open_module("RibLabeling")


@pytest.fixture(scope="session")
def the_phantom():
    from riblabel.ct.phantom import make_phantom

    return make_phantom()


@pytest.fixture
def a_phantom(a_scene, the_phantom):
    from RibLabelingLib.volumes import add_volume

    return add_volume(the_phantom[0], "Phantom")


@pytest.fixture
def a_result(a_panel, a_phantom, the_phantom):
    """The phantom's exact ribs in the panel; no network runs."""
    a_panel.logic.results.put(a_phantom, the_phantom[1])
    application.settle(a_panel)
    return a_panel.result


@pytest.fixture
def open_view(a_scene):
    from Testing.slicer_standin.views import SliceView

    views = []
    yield lambda *arguments: views.append(SliceView(*arguments)) or views[-1]
    for view in views:
        view.close()
