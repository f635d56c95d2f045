"""Progress of long loops: as log records, and as one line on a terminal."""

import logging
import os
import time
from typing import TextIO

SECONDS_BETWEEN_LINES = 1.0
LOGGER = logging.getLogger(__name__)


class Progress:
    """A loop's reports of how far it is, which are logged at most once a second."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._last = time.monotonic()

    def update(self, message: str, *values: float | str) -> None:
        """Log the message with the values, unless the last report was too recent."""
        if time.monotonic() - self._last >= SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            LOGGER.info("%s: " + message, self._label, *values)


class StatusLine(logging.Handler):
    """One line on a terminal, in which each text replaces the one before. A file gets nothing."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream, self._shown = stream, ""

    def emit(self, record: logging.LogRecord) -> None:
        """Show the message of a log record."""
        self.show(record.getMessage())

    def show(self, text: str) -> None:
        """Replace the line's text."""
        if text != self._shown and self._stream.isatty():
            # A line that wraps cannot be erased.
            width = os.get_terminal_size(self._stream.fileno()).columns or 80
            self._stream.write(f"\r\x1b[K{text[: width - 1]}")
            self._stream.flush()
            self._shown = text

    def clear(self) -> None:
        """Erase the line."""
        self.show("")
