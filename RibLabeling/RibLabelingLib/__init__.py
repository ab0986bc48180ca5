"""Slicer-side code that the RibLabeling and RibLabelingCXR modules share."""
