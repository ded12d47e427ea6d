"""The errors that users see."""


class OvarianError(Exception):
    """A problem that the user can mend: one sentence with the file, the cause and the remedy."""


class CannotWrite(OvarianError):
    """A file cannot be written, as on a full disk. It stops a whole batch, not just one slide."""
