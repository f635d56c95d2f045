"""The entry point. It loads nothing until it can catch Ctrl-C."""

import sys


def run() -> int:
    """Run the `gensmooth` command, and return its exit status."""
    try:
        from gensmooth import process, warm_start

        status = warm_start.run_in_a_copy() if sys.argv[1:2] == ["step"] else None
        return process.run() if status is None else status
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    raise SystemExit(run())
