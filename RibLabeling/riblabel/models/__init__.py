"""The shipped weights, each with its manifest, and the model file format."""
