"""Data preparation, simulation and training for the RibLabeling models."""
