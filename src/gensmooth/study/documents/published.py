"""The numbers of a run beside those that we published: each table row, and each value in the paper.

published.json holds them as they are printed. No rule writes it: `gensmooth step publish` does.
"""

import hashlib
import json
import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from gensmooth.core.errors import InputError
from gensmooth.core.files import write_text
from gensmooth.core.records import Record
from gensmooth.render.table import as_text
from gensmooth.study.documents.generated import TABLES, value, values_in_the_paper
from gensmooth.study.stored import lacks
from gensmooth.study.tables import summary

FILE = Path(__file__).with_name("published.json")
MOST_NAMED = 40
_BETWEEN_CELLS = " | "
_TABLES_BY_ANOTHER_NAME = {"function_class": ["examples"], "adaptivity": ["adaptivity", "noisy"]}


def publish(records: Mapping[str, Record]) -> None:
    used = values_in_the_paper()
    content = {
        name: _entry(name, record, [key for key in used if _record_of(key) == name])
        for name, record in records.items()
    }
    write_text(FILE, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def comparison(records: Mapping[str, Record]) -> list[str]:
    """In words, as lines. A record that we never published, such as a user's, is left out."""
    published = json.loads(FILE.read_bytes())
    known = [name for name in records if name in published]
    altered = [name for name in known if _settings(records[name]) != published[name]["settings"]]
    incomplete = [name for name in known if name not in altered and lacks(records[name])]
    differences: list[str] = []
    for name in [name for name in known if name not in altered + incomplete]:
        try:
            differences += _differences(name, records[name], published[name])
        except InputError:
            incomplete.append(name)
    lines = _not_compared("the settings differ", altered)
    lines += _not_compared("a value is missing, as in an older release's results", incomplete)
    if differences:
        lines += ["These numbers do not match the published ones:", *differences[:MOST_NAMED]]
        if rest := len(differences[MOST_NAMED:]):
            lines.append(f"  and {rest} more")
    elif len(known) > len(altered + incomplete):
        lines.append(f"The {'other ' if lines else ''}numbers match the published ones.")
    return lines


def _not_compared(reason: str, names: list[str]) -> list[str]:
    sentence = f"Not compared with the published numbers, since {reason}: {', '.join(names)}."
    return textwrap.wrap(sentence, 100) if names else []


def _record_of(key: str) -> str:
    return key.partition(":")[2].partition("/")[0]


def _settings(record: Record) -> str:
    return hashlib.sha256(json.dumps(record.result["settings"]).encode()).hexdigest()[:16]


def _entry(name: str, record: Record, keys: list[str]) -> dict[str, Any]:
    alone, rows = {name: record}, {}
    values = {key: as_text(value(alone, key)) for key in keys}
    for stem in _tables_of(name):
        for k, row in enumerate(TABLES[stem](alone).rows, start=1):
            place = f"the row of {name}" if stem == "summary" else f"row {k}"
            rows[f"{stem}.tex, {place}"] = _BETWEEN_CELLS.join(map(as_text, row))
    verdict = record.result["verdict"]
    return {"settings": _settings(record), "verdict": verdict, "values": values, "rows": rows}


def _tables_of(name: str) -> list[str]:
    if name in summary.ROWS:
        return ["summary"]
    kind = name.partition("/")[0]
    return _TABLES_BY_ANOTHER_NAME.get(kind, [kind] if kind in TABLES else [])


def _differences(name: str, record: Record, entry: Mapping[str, Any]) -> Iterator[str]:
    again = _entry(name, record, list(entry["values"]))
    published, found = (
        {f"val:{name}/verdict": side["verdict"]} | side["values"] | side["rows"]
        for side in (entry, again)
    )
    for key in published | found:
        cells = (side.get(key, "").split(_BETWEEN_CELLS) for side in (found, published))
        if changed := [pair for pair in zip_longest(*cells) if pair[0] != pair[1]]:
            here, there = (", ".join(filter(None, side)) for side in zip(*changed, strict=True))
            place = key.rpartition(":")[2]
            yield f"  {place}: {here or 'nothing'} here, and {there or 'nothing'} as published"
