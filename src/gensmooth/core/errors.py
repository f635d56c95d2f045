"""The errors that are shown to users without a traceback."""

_NO_MEMORY = ("failed to map segment", "cannot allocate memory", "out of memory", "bad_alloc")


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


def is_out_of_memory(error: BaseException | None) -> bool:
    """Tell whether a lack of memory caused the error.

    The loader and pandas say so only in words.
    """
    if error is None:
        return False
    words = "" if isinstance(error, InputError) else str(error).lower()
    said = isinstance(error, MemoryError) or any(sign in words for sign in _NO_MEMORY)
    return said or is_out_of_memory(error.__context__)
