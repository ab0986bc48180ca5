"""Training the CT network."""
