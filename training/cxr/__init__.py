"""Training the radiograph model: `python -m training.cxr --help`."""
