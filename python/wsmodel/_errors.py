class Error(Exception):
    """Its subclasses say whose fault it is. By itself, it is a bug in wsmodel."""


class InputError(Error, ValueError):
    """Bad input, or no legal config."""


class CheckFailedError(Error, RuntimeError):
    """A kernel or a pipeline is faulty: a wrong result, a hang, a deadlock or a race."""


class MissingResourceError(Error, RuntimeError):
    """This computer lacks something: a GPU, a CUDA library, memory or disk space."""
