"""Progress of long loops, as log lines that stay legible when jobs share a terminal."""

import logging
import time

SECONDS_BETWEEN_LINES = 4.0


class Progress:
    def __init__(self, label: str) -> None:
        self._label = label
        self._last = time.monotonic()

    def update(self, message: str, *values: float) -> None:
        if time.monotonic() - self._last >= SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            logging.getLogger(__name__).info("%s: " + message, self._label, *values)
