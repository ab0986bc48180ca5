"""What the library raises on purpose."""


class InputError(ValueError):
    """Input that is refused. The message is one sentence that names the cause and the remedy."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work."""
