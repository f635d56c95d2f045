"""Snakemake's output as one line for each finished job, and the end of a failed job's log.

Snakemake finds a logger plugin by the name of its package, and profiles/default turns this one on.
The file under .snakemake/log still gets everything. Nothing else of ours runs before Snakemake
opens a `--configfile`, so a broken one is refused here.
"""

import sys
import time
from contextlib import suppress
from logging import LogRecord
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from gensmooth.core.progress import SECONDS_BETWEEN_LINES, StatusLine

LINES_OF_A_FAILED_LOG = 15
_ROUTINE_EVENTS = {
    LogEvent.WORKFLOW_STARTED,
    LogEvent.RESOURCES_INFO,
    LogEvent.RUN_INFO,
    LogEvent.JOB_INFO,
    LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED,
}
_ROUTINE_MESSAGES = (
    "Assuming unrestricted shared filesystem",
    "Building DAG of jobs",
    "Using shell",
    "Config file ",  # It says that --config or --configfile extends the default one.
    "Select jobs to execute",
    "Complete log(s)",
    "Elapsed time",
    "RuleException:\nCalledProcessError",  # It repeats the failed command, and not the cause.
)


class Job(NamedTuple):
    """A running job: its rule and wildcards, its logs, and when it started."""

    name: str
    logs: list[str]
    started: float


class LogHandler(LogHandlerBase):
    """The handler that turns Snakemake's records into the short output."""

    writes_to_stream = True
    writes_to_file = needs_rulegraph = has_filter = has_formatter = False

    def __post_init__(self) -> None:
        # Snakemake imports every plugin for every workflow, so this waits until ours is chosen.
        from gensmooth.study.config import exit_on_bad_input, require_readable

        with exit_on_bad_input():
            require_readable(sys.argv[1:])
        settings = self.common_settings
        self._brief = not (settings.dryrun or settings.verbose or settings.printshellcmds)
        self._stream = sys.stdout if settings.stdout else sys.stderr
        self._status = StatusLine(self._stream)
        self._running: dict[int, Job] = {}
        self._finished = ""
        if self._brief and not settings.quiet and self._stream.isatty():
            Thread(target=self._follow_the_logs, daemon=True).start()

    def filter(self, record: Any) -> Any:
        """Note each job's start and end, and let a failure through even under --quiet."""
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_INFO:
            # The rule of a shard already says whose it is.
            words = (word for key, word in record.wildcards.items() if key != "experiment")
            name = " ".join([record.rule_name, *words])
            self._running[record.jobid] = Job(name, record.log, time.monotonic())
        elif event == LogEvent.JOB_FINISHED and (job := self._running.pop(record.job_id, None)):
            self._finished = f"{job.name} ({time.monotonic() - job.started:.0f} s)"
        return event == LogEvent.JOB_ERROR or super().filter(record)

    def emit(self, record: LogRecord) -> None:
        """Print a record, unless it is routine."""
        if (text := self._text(record)) not in ("", "None"):
            self._status.clear()
            with suppress(BrokenPipeError):
                print(text, file=self._stream, flush=True)

    def _text(self, record: Any) -> str:
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_ERROR:
            return self._failure(record)
        if not self._brief:
            return self.format(record)
        if event == LogEvent.PROGRESS:
            return f"{record.done} of {record.total} jobs done: {self._finished}"
        routine = event in _ROUTINE_EVENTS or record.getMessage().startswith(_ROUTINE_MESSAGES)
        return "" if routine else self.format(record)

    def _failure(self, record: Any) -> str:
        """Return a failed job's message with the end of its log, the first time it is reported."""
        if not (job := self._running.pop(record.jobid, None)):
            return ""
        lines = [f"Error in rule {job.name}", *filter(None, [record.rule_msg])]
        for log in record.log:
            end = [f"    {line}" for line in _lines_of(log)[-LINES_OF_A_FAILED_LOG:]]
            lines += [f"Its log, {log}, ends:", *end] if end else [f"Its log, {log}, is empty."]
        return "\n".join(lines)

    def _follow_the_logs(self) -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_LINES)
            self.acquire()
            self._status.show(" | ".join(map(_latest, list(self._running.values()))))
            self.release()

    def close(self) -> None:
        """Clear the status line, and close the handler."""
        self._running.clear()
        self._status.clear()
        super().close()


def _latest(job: Job) -> str:
    lines = [line.removeprefix(f"{job.name}: ") for log in job.logs for line in _lines_of(log)]
    return ": ".join([job.name, *lines[-1:]])


def _lines_of(log: str) -> list[str]:
    with suppress(OSError):
        return Path(log).read_text(encoding="utf-8", errors="replace").splitlines()
    return []
