"""The one exception that is shown to users without a traceback."""


class InputError(ValueError):
    """A setting, problem or file that cannot be used. The message names the cause.

    Example:
        >>> import gensmooth
        >>> try:
        ...     gensmooth.Ell(0)
        ... except gensmooth.InputError as error:
        ...     print(str(error)[:21])
        ℓ needs finite L0 > 0
    """
