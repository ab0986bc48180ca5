"""Slicer's own slice and 3D views, off screen, with a mouse."""

import os
import sys

import numpy as np
import slicer
import vtk
from PIL import Image
from vtk.util.numpy_support import vtk_to_numpy

from Testing.slicer_standin.application import logics

if sys.platform == "linux":
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")


class View:
    def __init__(self, node, factory, managers, size):
        self.node = node
        self.renderer = vtk.vtkRenderer()
        self.window = vtk.vtkRenderWindow()
        self.window.SetOffScreenRendering(True)
        self.window.SetMultiSamples(0)
        self.window.SetSize(*size)
        self.window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        self.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self.interactor.EnableRenderOff()
        factory.SetMRMLApplicationLogic(logics["Application"])
        for name in managers:
            if not factory.IsDisplayableManagerRegistered(f"vtkMRML{name}DisplayableManager"):
                factory.RegisterDisplayableManager(f"vtkMRML{name}DisplayableManager")
        self.managers = slicer.vtkMRMLDisplayableManagerGroup()
        self.managers.Initialize(factory, self.renderer)
        self.managers.SetMRMLDisplayableNode(node)

    def picture(self):
        self.window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self.window)
        grab.ReadFrontBufferOff()
        grab.Update()
        pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return Image.fromarray(pixels.reshape(*self.window.GetSize()[::-1], 3)[::-1])

    def close(self):
        self.managers.SetMRMLDisplayableNode(None)
        self.window.Finalize()


class ThreeDView(View):
    def __init__(self, size):
        self.logic = _attached(slicer.vtkMRMLViewLogic())
        node = self.logic.AddViewNode("1")
        node.SetBoxVisible(False)
        node.SetAxisLabelsVisible(False)
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        super().__init__(node, factory, ("Camera", "View", "Model", "Markups"), size)


class SliceView(View):
    def __init__(self, volume, orientation="Axial", size=(512, 512)):
        self.logic = _attached(slicer.vtkMRMLSliceLogic())
        node = self.logic.AddSliceNode(orientation)
        node.SetOrientation(orientation)
        super().__init__(node, slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance(), ("Markups",), size)
        self.logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
        self.logic.ResizeSliceNode(*size)
        self.logic.FitSliceToBackground()
        self._image, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._image.SetColorWindow(255)
        self._image.SetColorLevel(127.5)
        self._image.SetInputConnection(self.logic.GetImageDataConnection())
        actor.SetMapper(self._image)
        actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(actor)
        self.style = slicer.vtkMRMLSliceViewInteractorStyle()
        self.style.SetSliceLogic(self.logic)
        self.style.SetDisplayableManagers(self.managers)
        self.style.SetInteractor(self.interactor)

    def distance_to(self, point_ras):
        """How far the slice lies from a point, in mm."""
        return abs((np.linalg.inv(slicer.util.arrayFromVTKMatrix(self.node.GetSliceToRAS())) @ [*point_ras, 1])[2])

    def click(self, point_ras):
        self.drag(point_ras, point_ras)

    def drag(self, start_ras, end_ras):
        """With the left button, in the slice through the start."""
        self.node.JumpSliceByCentering(*start_ras)
        self.window.Render()
        self._mouse("MouseMove", start_ras)
        self._mouse("LeftButtonPress", start_ras)
        for point in np.linspace(start_ras, end_ras, 4)[1:] if np.any(start_ras != end_ras) else ():
            self._mouse("MouseMove", point)
        self._mouse("LeftButtonRelease", end_ras)

    def _mouse(self, event, point_ras):
        x, y, _, _ = np.linalg.inv(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS())) @ [*point_ras, 1]
        self.interactor.SetEventInformation(round(x), round(y))
        self.interactor.InvokeEvent(f"{event}Event")
        slicer.app.processEvents()

    def close(self):
        super().close()
        self.logic.SetMRMLScene(None)


def _attached(logic):
    application = logics["Application"]
    if application.GetSliceLogics() is None:
        application.SetSliceLogics(vtk.vtkCollection())
        application.SetViewLogics(vtk.vtkCollection())
    logic.SetMRMLApplicationLogic(application)
    logic.SetMRMLScene(slicer.mrmlScene)
    return logic
