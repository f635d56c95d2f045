"""Start the workflow's jobs as copies of one process, which has loaded the libraries already.

Loading them takes longer than most jobs do. So Snakemake starts a *server* that loads them once,
and `gensmooth step` asks it for a copy, through a socket that only this user can open. The copy
takes the job's arguments, folder, environment and streams. It loads the job's own code afresh, so
the result is that of a new process. A job that finds no server runs by itself.
"""

import atexit
import gc
import json
import os
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from gensmooth import process

ADDRESS = "GENSMOOTH_SERVER"
"""The environment variable that holds the path of the socket."""
_LIBRARIES = [
    "fontTools.subset", "matplotlib.backends.backend_pdf", "matplotlib.style", "pandas",
    "pydantic.fields", "pydantic.main", "ruamel.yaml", "scipy.optimize", "scipy.stats",
    "sklearn.datasets", "sympy.tensor.tensor", "sympy.printing.numpy",
]  # fmt: skip
_STREAMS = [0, 1, 2]


def start_server() -> None:
    """Start a server for the jobs of this process. It ends when this process does."""
    import subprocess
    import tempfile

    if sys.platform != "linux":
        return  # On a Mac the system's libraries may crash in a copy.
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    # A socket's path has at most about 100 bytes. With a longer one, each job runs by itself.
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path := f"{folder.name}/socket")
        listener.listen()
        command = [sys.executable, "-P", "-m", __name__, str(listener.fileno())]
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, pass_fds=[listener.fileno()]
        )
        atexit.register(server.communicate)
        os.environ[ADDRESS] = path


def run_in_a_copy() -> int | None:
    """Have the server run this command. Return its exit status, or None if there is no server."""
    if not (path := os.environ.pop(ADDRESS, None)):
        return None
    with socket.socket(socket.AF_UNIX) as server, server.makefile("rb") as answer:
        try:
            server.connect(path)
            socket.send_fds(server, [b"\n"], _STREAMS)
            server.sendall(f"{json.dumps([sys.argv, str(Path.cwd()), {**os.environ}])}\n".encode())
            if not answer.read(1):
                return None
        except OSError:
            return None
        if status := answer.read(1):
            return status[0]
    sys.stderr.write("gensmooth: the job was killed, perhaps for lack of memory\n")
    return process.FAILED


def _serve(listener: socket.socket) -> None:
    """Make a copy for each job that connects, until the standard input closes."""
    from select import select

    gc.disable()
    _load_libraries()
    gc.freeze()  # Otherwise each copy's collector would write to all the memory that they share.
    gc.enable()
    while listener in select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as job:
            if os.fork() == 0:
                listener.close()
                _be_the_job(job)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ChildProcessError):
        while True:
            os.wait()


def _load_libraries() -> None:
    import numba

    for name in _LIBRARIES:
        import_module(name)
    # numba loads most of itself at its first compilation.
    numba.njit(lambda x: x[0] + len(x))(import_module("numpy").zeros(1))
    # And matplotlib much of itself at its first figure.
    figure = import_module("matplotlib.figure").Figure()
    figure.text(0, 0, r"$\mathrm{unused}$")
    figure.savefig(os.devnull, format="png")


def _be_the_job(job: socket.socket) -> None:
    """Run the job in this copy. Send one byte as it starts, and its exit status at the end."""
    for stream, theirs in zip(_STREAMS, socket.recv_fds(job, 1, len(_STREAMS))[1], strict=True):
        os.dup2(theirs, stream)
        os.close(theirs)
    sys.argv, folder, environment = json.loads(job.makefile("rb").readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    job.sendall(b"\n")

    def end_if_the_job_is_killed() -> None:
        with suppress(OSError):
            job.recv(1)
        os._exit(process.INTERRUPTED)

    threading.Thread(target=end_if_the_job_is_killed, daemon=True).start()
    try:
        status = process.run()
    except SystemExit as stop:  # As Python does, when it ends.
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        sys.stderr.write(f"{stop.code}\n" if isinstance(stop.code, str) else "")
    job.sendall(bytes([status % 256]))
    os._exit(0)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
