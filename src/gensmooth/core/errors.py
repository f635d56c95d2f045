"""The one exception that is shown to users without a traceback."""


class InputError(ValueError):
    """A setting, problem or file that cannot be used. The message names the cause."""
