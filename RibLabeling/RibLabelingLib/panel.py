"""What the two modules' panels have in common: the image, one big button, progress, the summary and the table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from riblabel import Cancelled, InputError
from riblabel.ribs import RibSet
from RibLabelingLib import controls, summary, views, volumes
from RibLabelingLib.jobs import Job, WorkerError
from RibLabelingLib.result import Result
from RibLabelingLib.table import RibTable
from RibLabelingLib.torch_setup import ensure_torch, torch_installed

_POLL_MS = 20


class Panel(slicer.util.VTKObservationMixin):
    """Subclasses add ``sections``, which have ``refresh(ribs)`` and ``reset()``, and say how to ``start`` a run."""

    corrections: Any

    def __init__(self, layout: Any, logic: Any, title: str, tip: str, with_colour: bool) -> None:
        super().__init__()
        self.logic, self.modality = logic, logic.results.modality
        self.sections: list[Any] = []
        self._scene_loaded = self._volume_changed = False
        self._job: Job | None = None
        self._on_done: Callable[[RibSet], None] | None = None
        self._poll_timer, self._refresh_timer = qt.QTimer(), qt.QTimer()
        for timer, slot in ((self._poll_timer, self._poll), (self._refresh_timer, self.refresh)):
            timer.setSingleShot(True)  # a dialog runs the event loop, and must not run the slot again
            timer.connect("timeout()", self.slot(slot))

        self.selector = slicer.qMRMLNodeComboBox()
        self.selector.nodeTypes = ["vtkMRMLScalarVolumeNode", *["vtkMRMLVectorVolumeNode"] * with_colour]
        self.selector.showChildNodeTypes = self.selector.addEnabled = self.selector.removeEnabled = False
        self.selector.toolTip = _("The image whose ribs are shown. Each image keeps its own ribs.")
        self.top = qt.QFormLayout()
        self.top.addRow(_("Volume:") if self.modality == "CT" else _("Radiograph:"), self.selector)
        layout.addLayout(self.top)
        self.run_button = self.button(title, tip, self.run)
        self.run_button.styleSheet = "QPushButton { font-weight: bold; }"
        self.run_button.minimumHeight = 44
        self.progress = qt.QProgressBar()
        self.cancel_button = self.button(_("Cancel"), _("Stop; the ribs stay as they were."), self._on_cancel)
        self._progress_row = controls.row(self.progress, self.cancel_button)
        self.overview, self.cautions = controls.paragraph(), controls.paragraph()
        self.cautions.styleSheet = f"QLabel {{ background: rgba{controls.DOUBT_RGBA}; padding: 4px; }}"
        self.table = RibTable(self)
        for widget in (self.run_button, self._progress_row, self.overview, self.cautions):
            layout.addWidget(widget)
        layout.addWidget(self.table.widget, 1)

    def finish_setup(self, layout: Any) -> Any:
        """Add the last section, whose form is returned, and start to follow the scene."""
        self.advanced, form = controls.section(layout, _("Advanced"))
        self.model_path = ctk.ctkPathLineEdit()
        self.model_path.filters = ctk.ctkPathLineEdit.Files
        self.model_path.nameFilters = [_("Model (*.pt)")]
        self.model_path.showHistoryButton = False
        self.model_path.toolTip = _("Your own trained model, with its .json beside it. Empty for the one included.")
        form.addRow(_("Model file:"), self.model_path)
        self.logic.results.on_change = self.refresh_soon
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, lambda caller, event: self._on_volume_changed())
        self.addObserver(scene, scene.EndCloseEvent, lambda caller, event: self.refresh_soon())
        self.addObserver(scene, scene.EndImportEvent, lambda caller, event: self._on_scene_loaded())
        self.selector.setMRMLScene(scene)
        self.selector.connect("currentNodeChanged(vtkMRMLNode*)", self._on_volume_changed)
        self._on_scene_loaded()
        return form

    def enter(self) -> None:
        if torch_installed():
            self.logic.jobs.warm_up()

    def close(self) -> None:
        self.removeObservers()
        self.cancel()
        self._refresh_timer.stop()
        for section in self.sections:
            section.reset()
        self.logic.close()

    @property
    def volume(self) -> Any:
        return self.selector.currentNode()

    @property
    def result(self) -> Result | None:
        return self.logic.results.of(self.volume)

    @property
    def model(self) -> str | None:
        return self.model_path.currentPath.strip() or None

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def pending(self) -> bool:
        """Something has yet to reach the panel."""
        return self.busy or self._refresh_timer.isActive()

    def button(self, text: str, tip: str, action: Callable[[], object]) -> Any:
        button = qt.QPushButton(text)
        button.toolTip = tip
        button.connect("clicked()", self.slot(action))
        return button

    def slot(self, action: Callable[[], object]) -> Callable[[], None]:
        return lambda: self.attempt(action)

    def attempt(self, action: Callable[[], object]) -> None:
        """Run an action, and show why if it is refused."""
        plain = {"windowTitle": _("Rib Labeling"), "textFormat": qt.Qt.PlainText}
        try:
            action()
        except (InputError, OSError) as refusal:
            slicer.util.errorDisplay(summary.in_panel_terms(str(refusal)), **plain)
        except WorkerError as failure:
            slicer.util.errorDisplay(str(failure), detailedText=failure.details, **plain)

    def start(self) -> Job:
        raise NotImplementedError

    def run(self) -> None:
        volume = self.volume
        volumes.check_usable(volume)
        ensure_torch()
        if self.may_replace_ribs():
            views.show_volume(volume)
            self.follow(self.start(), lambda ribs: views.centre_3d_views())

    def may_replace_ribs(self) -> bool:
        question = _("Replace the ribs that you have corrected or reviewed? Undo can bring them back.")
        return not self.logic.jobs.has_corrections(self.volume) or slicer.util.confirmOkCancelDisplay(question)

    def follow(self, job: Job, on_done: Callable[[RibSet], None] | None = None) -> None:
        """Show a job's progress until it ends."""
        self._job, self._on_done = job, on_done
        self._show_progress(0, _("Starting"))
        self._poll_timer.start(0)
        self.refresh_soon()

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None
        self._poll_timer.stop()
        self.refresh_soon()

    def select(self, label: str) -> None:
        self.refresh()
        self.table.select(label)
        self.corrections.enable()

    def on_rib_selected(self) -> None:
        self.table.highlight()
        self.corrections.enable()

    def refresh_soon(self) -> None:
        self._refresh_timer.start(0)

    def refresh(self) -> None:
        if slicer.mrmlScene.IsImporting() or slicer.mrmlScene.IsClosing():
            return
        if self._scene_loaded:
            self._scene_loaded = False
            self._choose_volume()
        result = self.result
        if result and result.in_hand:
            return
        ribs = None if result is None else result.ribs
        self._refresh_timer.stop()
        if self._volume_changed:
            self._volume_changed = False
            self._show_only(result)
        self.show(ribs)

    def show(self, ribs: RibSet | None) -> None:
        self.run_button.enabled = self.volume is not None and not self.busy
        self._progress_row.visible = self.busy
        self.overview.text = "" if ribs is None else summary.overview(ribs)
        self.cautions.text = "" if ribs is None else "\n".join(summary.cautions(ribs, volumes.is_mirrored(self.volume)))
        for label in (self.overview, self.cautions):
            label.visible = bool(label.text)
        self.table.show(ribs, self.result.drawing.curves if self.result else {})
        self.table.widget.enabled = not self.busy
        for section in self.sections:
            section.refresh(ribs)

    def _on_cancel(self) -> None:
        self.cancel()
        self.enter()

    def _choose_volume(self) -> None:
        """Take up the volume whose ribs are on display or, if there is none, the one that Slicer shows."""
        shown = (r.volume for r in self.logic.results.all() if any(n.GetDisplayVisibility() for n in r.drawing.nodes))
        active = slicer.app.applicationLogic().GetSelectionNode().GetActiveVolumeID()
        volume = next(shown, slicer.mrmlScene.GetNodeByID(active or ""))
        if volume is not None and volume.GetClassName() in self.selector.nodeTypes:
            self.selector.setCurrentNode(volume)

    def _on_scene_loaded(self) -> None:
        self._scene_loaded = True
        self._on_volume_changed()

    def _show_only(self, shown: Result | None) -> None:
        for result in self.logic.results.all():
            for node in result.drawing.nodes:
                node.SetDisplayVisibility(result is shown)
        if shown and self.selector.visible:
            views.show_volume(shown.volume)

    def _on_volume_changed(self) -> None:
        self.cancel()
        self.logic.forget_image()
        for section in self.sections:
            section.reset()
        self._volume_changed = True

    def _show_progress(self, fraction: float, step: str) -> None:
        self.progress.value = round(100 * fraction)
        self.progress.format = step

    def _poll(self) -> None:
        job, self._job = self._job, None
        if job is None:
            return
        try:
            ribs = job.poll()
        except Cancelled:
            return
        finally:
            if not job.running:
                self.refresh()
        if ribs is None:
            self._job = job
            self._show_progress(job.fraction, job.step or self.progress.format)
            self._poll_timer.start(_POLL_MS)
        elif self._on_done:
            self._on_done(ribs)
