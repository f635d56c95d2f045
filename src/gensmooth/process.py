"""The `gensmooth` process: its garbage collector, and its exit status if it stops or crashes."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from gensmooth.core.errors import is_out_of_memory

FAILED, INTERRUPTED, PIPE_CLOSED = 3, 130, 141
"""Python's own status for a crash is 1, which here means that a claim is refuted."""
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "MKL", "OMP")}
"""The environment of a command: the last digits of the BLAS depend on its number of threads."""
_obeyed = threading.Event()


def run() -> int:
    """Run the command. Everything slow is imported in here, where Ctrl-C and errors are caught."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
        _exit_if_ctrl_c_is_not_obeyed()
    sys.unraisablehook = _unraisable
    os.environ.update(ONE_THREAD)
    collect_seldom()
    try:
        with _no_exit_from_a_library():
            from gensmooth.cli import main

            return main()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except Exception as error:
        with suppress(Exception):
            _report(error)
        return FAILED
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _drop_what_cannot_be_written()


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Handle Ctrl-C. A library that is loading may swallow the exception, or change it."""
    _obeyed.set()
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt


def _exit_if_ctrl_c_is_not_obeyed() -> None:
    """Watch from a thread, since no handler runs inside a compiled loop that never ends."""
    signals, written = os.pipe()
    os.set_blocking(written, False)
    signal.set_wakeup_fd(written, warn_on_full_buffer=False)

    def watch() -> None:
        while os.read(signals, 1)[0] != signal.SIGINT:
            pass
        if not _obeyed.wait(timeout=1):
            os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def _unraisable(event: "sys.UnraisableHookArgs") -> None:
    """Obey a Ctrl-C that comes inside a callback of the compiler, where Python would ignore it."""
    if event.exc_type is KeyboardInterrupt:
        os._exit(INTERRUPTED)
    sys.__unraisablehook__(event)


def _report(error: Exception) -> None:
    if is_out_of_memory(error):
        sys.stderr.write("gensmooth: out of memory. Free some, or give a smaller problem\n")
    else:
        sys.excepthook(type(error), error, error.__traceback__)
        sys.stderr.write("gensmooth: it crashed, so there is no verdict\n")


@contextmanager
def _no_exit_from_a_library() -> Iterator[None]:
    """Change the status of an exit in C code, with glibc. OpenBLAS's is 1 if it gets no memory."""
    import ctypes

    libc, running = ctypes.CDLL(None), True
    if not hasattr(libc, "gnu_get_libc_version"):
        yield
        return
    hook = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: os._exit(FAILED) if running else None)
    libc["__cxa_atexit"](hook, None, hook)
    try:
        yield
    finally:
        running = False
        libc["__cxa_finalize"](hook)  # This removes the hook, which must not outlive Python.


def _drop_what_cannot_be_written() -> None:
    """Keep Python from trying again as it exits, and complaining."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def collect_seldom() -> None:
    """Make the garbage collector run seldom, and not at the exit.

    Imports and the compiler make millions of objects that last. At Python's usual threshold of 700,
    looking through them takes a fifth of a short command.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
