"""The entry point. It imports nothing until it can catch Ctrl-C."""


def run() -> int:
    """Run the `gensmooth` command, and return its exit status."""
    try:
        from gensmooth import process

        return process.run()
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    raise SystemExit(run())
