"""What desktop Slicer adds to slicer-core, for tests: `qt`, `ctk`, `slicer.app` and the module base classes.

The scene, its nodes, `slicer.util` and the views are Slicer's own code. Only names that were checked against
Slicer's, CTK's and PythonQt's sources exist here, so a module that uses another name fails its tests.
"""
