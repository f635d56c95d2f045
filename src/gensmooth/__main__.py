"""The entry point. It imports nothing until it can catch Ctrl-C."""


def run() -> int:
    try:
        from gensmooth import process

        return process.run()
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    raise SystemExit(run())
