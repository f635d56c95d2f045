"""What the cells of paper/report.py call.

Users edit that file, and it imports `Report` from here, so this module keeps its name.
"""

import base64
import html
import re
import shutil
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from gensmooth.checking.text import text as answer_text
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.render.labels import citation, readable, stated, verdict_on
from gensmooth.render.table import Cell, Table, number
from gensmooth.study.documents import captions, generated, markup, passages, sliders, values
from gensmooth.study.settings import EXPERIMENTS, SIX_THEOREMS
from gensmooth.study.stored import read_run
from gensmooth.study.tables import controls, summary, theorems

ORIGINAL = "https://arxiv.org/abs/2306.01264"
RUN: ContextVar[tuple[Path, Sequence[str]]] = ContextVar("run", default=(Path(".."), ()))
"""The outdir to show, and the names of the problems' and theorems' records there.

The build sets it. The default serves a notebook that is opened by hand.
"""


class HTML(str):
    """A piece of the page, which Jupyter also knows how to show."""

    def _repr_html_(self) -> str:
        return str(self)


Folds = Mapping[str, HTML]
"""What folds away under a section, by heading."""


class Report:
    """The pieces of the report on one run."""

    def __init__(self) -> None:
        self._project = Path("..")  # A notebook runs in paper/.
        self._outdir, others = RUN.get()
        self.records = read_run(self._outdir, others)
        # The workflow builds it beside this page, wherever there is latexmk.
        self._has_pdf = bool(shutil.which("latexmk"))

    def links(self) -> HTML:
        paper = "<span>Our paper needs <code>latexmk</code>, so this run has no PDF</span>"
        if self._has_pdf:
            paper = '<a href="main.pdf">Our paper (PDF)</a>'
        original = f'<a href="{ORIGINAL}">The original (arXiv)</a>'
        return HTML(f'<p class="links">{paper} {original}</p>')

    def proofs(self) -> HTML:
        paper = '<a href="main.pdf">our paper</a>' if self._has_pdf else "our paper"
        return HTML(f'<p class="note">The proofs are in the appendix of {paper}.</p>')

    def notice(self) -> HTML:
        text = html.escape(values.notice(self.records))
        return HTML(text and f'<p class="notice">{text}</p>')

    def findings(self, *names: str) -> HTML:
        """The title of each passage, as a link to its section."""
        titles = ((name, self._passage(name).title) for name in names)
        items = (f'<li><a href="#{name}">{markup.inline(title)}</a></li>' for name, title in titles)
        return HTML(f'<ol class="findings">{"".join(items)}</ol>')

    def opening(self, name: str, figure: HTML) -> HTML:
        """A passage with no heading of its own."""
        return HTML(f'<div id="{name}">{figure}{self._body(name, [], {})}</div>')

    def section(self, name: str, label: str, *shown: HTML, folded: Folds | None = None) -> HTML:
        """The passage `name`, with evidence under its lead. The contents list it as `label`."""
        title = markup.inline(self._passage(name).title)
        return HTML(markup.section(name, label, title, self._body(name, shown, folded or {})))

    def topic(self, name: str, label: str, *shown: HTML, folded: Folds | None = None) -> HTML:
        """A section of which only the title shows at first."""
        title = markup.inline(self._passage(name).title)
        body = self._body(name, shown, folded or {})
        return HTML(markup.folded_section(name, label, title, body))

    def theorem(self, name: str, folded: Folds | None = None) -> HTML:
        """One of the original's six, as a topic with its statement and its verdict."""
        record = self.records[name]
        labels = record.labels[name]
        body = _statement(labels, f"Theorem {labels['number']}.")
        body += self._body(name, [self.figure(name)], folded or {})
        label = f"{labels['number']} {labels['title']}"
        title = markup.inline(self._passage(name).title)
        verdict = markup.verdict(verdict_on(name, record.outcome.verdict))
        return HTML(markup.folded_section(name, label, title, body, verdict))

    def passage(self, name: str) -> Folds:
        """The whole of a passage, as one fold of another's section."""
        return {self._passage(name).title: HTML(self._body(name, [], {}))}

    def slider(self, name: str, label: str, title: str) -> HTML:
        record = Record.read(self._outdir, "sliders")
        tables = [stem for stem in record.tables if stem.startswith(name)]
        body = getattr(sliders, name)(record) + _line("Files", _tables("sliders", tables))
        return HTML(markup.section(f"play-{name}", label, markup.inline(title), body))

    def figure(self, name: str) -> HTML:
        png = (self._outdir / "figures" / f"{name}.png").read_bytes()
        width, height = struct.unpack(">II", png[16:24])
        kind = name.partition("/")[0]
        alt = html.escape(captions.alternative_text(kind, self._project))
        return HTML(
            '<figure><button class="enlarge" type="button" title="Enlarge" aria-haspopup="dialog">'
            f'<img alt="{alt}" width="{width}" height="{height}" '
            f'src="data:image/png;base64,{base64.b64encode(png).decode()}"></button>'
            f"<figcaption>{captions.caption(kind, 'html5', self._project)}"
            f"{self._files_of(name)}</figcaption></figure>"
        )

    def table(self, name: str) -> HTML:
        """The rows of the summary link to their theorems' sections."""
        links = [f"#{row}" for row in summary.ROWS] if name == "summary" else []
        caption = markup.blocks(self._filled(generated.table_caption(name, self._project)))
        table = generated.TABLES[name](self.records).html(links)
        return HTML(f'<div class="table {name}"><div class="caption">{caption}</div>{table}</div>')

    def checks(self, name: str) -> Folds:
        """Every instance's constants, and the worst ratio of each claim to its limit."""
        instances: dict[str, Any] = self.records[name].result["instances"]
        claims = list(next(iter(instances.values()))["checks"])
        rows: list[list[Cell]] = [
            [
                readable(instance),
                *(number(run["constants"][key]) for key in ("G", "L", "eta")),
                number(run["checks"]["bound"]["points"]),
                *(number(run["checks"][claim]["worst_ratio"]) for claim in claims),
                run["verdict"],
            ]
            for instance, run in instances.items()
        ]
        header = ["Instance", "G", "L", "η", "Points", *(c.capitalize() for c in claims), "Verdict"]
        note = "Under each claim is its worst ratio to its limit, over all the points checked."
        table = Table("l" + "r" * (len(header) - 2) + "l", header, rows, [note])
        return {"The checks on each instance": HTML(table.html())}

    def problems(self) -> HTML:
        """The answer and the figure for each of the user's problems."""

        def body(name: str, record: Record) -> str:
            answer = f'<pre tabindex="0">{html.escape(answer_text(record))}</pre>'
            return answer + self.figure(name)

        found = [
            _folded_record(name, record, record.result["settings"]["name"], body(name, record))
            for name, record in self.records.items()
            if name.startswith("problems/")
        ]
        return self._side_by_side("problems", found)

    def theorems(self) -> HTML:
        """A section for each theorem that has no experiment of its own."""
        names = [name for name in self.records if name.startswith("theorems/")]
        return self._side_by_side("theorems", list(map(self._further_theorem, names)))

    def verdicts(self) -> HTML:
        """Only a theorem holds. Another experiment passes, if it shows what it sets out to."""

        def row(name: str, outcome: Outcome) -> list[Cell]:
            passes = outcome.verdict is Verdict.HOLDS and name in EXPERIMENTS.keys() - SIX_THEOREMS
            verdict = "passes" if passes else verdict_on(name, outcome.verdict)
            return [f"results/{name}", verdict, outcome.reason]

        rows = [row(name, record.outcome) for name, record in self.records.items()]
        links = [f"../results/{name}/result.json" for name in self.records]
        table = Table("lll", ["Record", "Verdict", "Reason"], rows).html(links)
        return HTML(markup.folded_section("verdicts", "", "The verdict of every record", table))

    def _passage(self, name: str) -> passages.Passage:
        found = passages.read(name, self._project)
        details = {heading: self._filled(text) for heading, text in found.details.items()}
        return passages.Passage(self._filled(found.title), self._filled(found.lead), details)

    def _filled(self, markdown: str) -> str:
        """At the start of a line, a value of 1 and a full stop would begin a list."""
        return passages.filled(re.sub(r"(?<=\S)\n(> )?(?=<<)", " ", markdown), self.records)

    def _body(self, name: str, shown: Iterable[HTML], folded: Folds) -> str:
        passage = self._passage(name)
        folds = {heading: markup.blocks(text) for heading, text in passage.details.items()}
        for heading, part in folded.items():
            folds[heading] = folds.get(heading, "") + part
        evidence = "".join(shown)
        warning = _warning(self.records[name].outcome) if name in self.records else ""
        return warning + markup.blocks(passage.lead) + evidence + markup.details(name, folds)

    def _files_of(self, figure: str) -> str:
        """The overview draws on six records, and the definition on none."""
        pdf = markup.output(f"figures/{figure}.pdf", "the figure as PDF")
        if figure != "overview":
            data = self._data(figure) if figure in self.records else []
            return _line("Files", [*data, pdf])
        numbers = {name: self.records[name].result["theorem"] for name in SIX_THEOREMS}
        lines = "".join(_line(f"Theorem {n}", self._data(name)) for name, n in numbers.items())
        heading = '<summary class="data">Files</summary>'
        return f"<details>{heading}{lines}{_line('All six', [pdf])}</details>"

    def _data(self, name: str) -> list[str]:
        record = markup.output(f"results/{name}/result.json", "result.json")
        return [*_tables(name, self.records[name].tables), record]

    def _side_by_side(self, kind: str, sections: list[str]) -> HTML:
        if not sections:
            return HTML("<p>This run has none.</p>")
        table = markup.folded_section(kind, "", "All in one table", self.table(kind))
        return HTML(table + "".join(sections))

    def _further_theorem(self, name: str) -> str:
        record = self.records[name]
        [labels] = record.labels.values()
        ours = f"<p>Ours: {html.escape(labels['ours'])}.</p>" if labels.get("ours") else ""
        body = _statement(labels, f"{citation(labels)}." if labels["source"] else "") + ours
        body += self.figure(name) + theorems.instances(record).html()
        body += controls.of_record(record).html()
        return _folded_record(name, record, labels["title"], body, labels["source"])


def _warning(outcome: Outcome) -> str:
    """A passage describes the default run, which this one may contradict."""
    if outcome.verdict in (Verdict.HOLDS, Verdict.UNBROKEN):
        return ""
    reason = html.escape(outcome.reason)
    return f'<p class="notice"><b>In this run: {outcome.verdict}.</b> {reason}</p>'


def _statement(labels: Mapping[str, Any], name: str) -> str:
    text = markup.with_mathml(stated(labels))
    return f"<blockquote><p><b>{html.escape(name)}</b> {text}</p></blockquote>"


def _folded_record(name: str, record: Record, title: str, body: str, source: str = "") -> str:
    """The title and the source are a user's, and stay text."""
    aside = f'<span class="source">{html.escape(source)}</span>' if source else ""
    aside += markup.verdict(record.outcome.verdict)
    return markup.folded_section(name.replace("/", "-"), "", html.escape(title), body, aside)


def _tables(name: str, stems: Iterable[str]) -> list[str]:
    return [markup.output(f"results/{name}/{stem}.csv", f"{stem}.csv") for stem in stems]


def _line(heading: str, links: Iterable[str]) -> str:
    return f'<p class="data">{heading}: {" · ".join(links)}</p>'
