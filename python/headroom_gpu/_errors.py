class Error(Exception):
    """The base of Headroom's own exceptions. Each message has the value at fault and the remedy."""


class InputError(Error, ValueError):
    """What the caller gave cannot be used."""


class UnavailableError(Error, RuntimeError):
    """A device, driver, library or tool is missing or has failed."""
