"""Settings as people type them, in flags or in YAML, and messages that name the key at fault.

Files are read as YAML 1.2: 010 is ten, 1:30 is text, and no key comes twice.
"""

import difflib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import pairwise
from operator import getitem
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from gensmooth.core.errors import InputError

_NO_COMMAS = ", with no comma in it: write 1024 or 1.5"


def stray_key(key: Any) -> str | None:
    """Name the likely slip, if YAML made this key out of a part of `{x: 1,5}` or of `{x:1}`."""
    if re.fullmatch(r"\d+(\.\d*)?([eE][-+]?\d+)?", str(key)):
        return f"a comma splits a number, and leaves {key} as a key. Write 1024 or 1.5"
    if ":" in str(key):
        return f"{key} needs a space after its colon"
    return None


def _number(value: Any) -> Any:
    """Read a number that may come as text, as every nested --config value of Snakemake does."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if isinstance(value, str) and not value.isdecimal():
        try:
            return float(value)
        except ValueError:
            raise ValueError("should be a number" + (_NO_COMMAS if "," in value else "")) from None
    return value


Number = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(ge=1e-100, le=1e100)]
Count = Annotated[int, Field(gt=0, le=10**15), BeforeValidator(_number)]
Seeds = Annotated[int, Field(gt=0, le=2**20), BeforeValidator(_number)]
Seed = Annotated[int, Field(ge=0), BeforeValidator(_number)]


class Settings(BaseModel):
    """A block of settings, which refuses unknown keys and cannot be changed."""

    model_config = ConfigDict(extra="forbid", frozen=True)


Model = TypeVar("Model", bound=Settings)
Source = tuple[Path | None, Any]
"""A file, or None for the command line, and the values that it gave."""


def validated(model: type[Model], raw: Any, what: str, sources: Sequence[Source] = ()) -> Model:
    """Make the settings from raw values, or raise an InputError with a line for each fault.

    If `raw` was merged from `sources`, each line names the file of the value at fault.
    """
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        messages = (_file_of(e, sources) + _explain(e, model, what) for e in error.errors())
        raise InputError("\n".join(messages)) from None


def _file_of(error: ErrorDetails, sources: Sequence[Source]) -> str:
    path = error["loc"][:-1] if error["type"] == "missing" else error["loc"]
    for file, content in reversed(sources):
        with suppress(LookupError, TypeError):
            reduce(getitem, path, content)
            return f"{file}: " if file else ""
    return ""


def _explain(error: ErrorDetails, model: type[Settings], what: str) -> str:
    path = [str(part) for part in error["loc"]]
    where = f"{what} {'.'.join(path)}".strip()
    if error["type"] in ("extra_forbidden", "invalid_key") and (slip := stray_key(path[-1])):
        return f"{what} {'.'.join(path[:-1])}".strip() + f": {slip}"
    if error["type"] == "extra_forbidden":
        known = list(dict.fromkeys(_keys_at(model, error["loc"][:-1])))
        close = difflib.get_close_matches(path[-1], known, n=1)
        hint = (
            f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known) or 'none'}"
        )
        return f"{where} is unknown; {hint}"
    if error["type"] == "missing":
        return f"{where} is missing"
    if error["type"] == "model_type":
        return f"{where}: should be a block of keys and values (got {error['input']!r:.80})"
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    message = re.sub(r"[\d.]{20,}", lambda limit: f"{float(limit[0]):g}", message)
    got = "" if isinstance(error["input"], Mapping) else f" (got {error['input']!r:.80})"
    return f"{where}: {message}{got}" if path else message


def _keys_at(annotation: Any, path: Sequence[str | int]) -> list[str]:
    """List the keys of the block at this path, or of those in a list or union there."""
    if not (isinstance(annotation, type) and issubclass(annotation, Settings)):
        return [key for inner in get_args(annotation) for key in _keys_at(inner, path)]
    names = [key for key in path if isinstance(key, str)]
    if not names:
        return list(annotation.model_fields)
    return _keys_at(annotation.model_fields[names[0]].annotation, names[1:])


# Under these keys 1.10 is the text "1.10", and not the number 1.1.
_TEXT_KEYS = {"name", "formula", "ell", "domain", "step", "momentum", "bound", "outdir"}
_TAG = "tag:yaml.org,2002:"


class _Constructor(SafeConstructor):
    def flatten_mapping(self, node: MappingNode) -> None:
        """Refuse doubled keys, and keep text as text, before any `<<` is merged in."""
        lines: dict[str, int] = {}
        for key, value in node.value[len(node.merge or []) :]:
            if not isinstance(key, ScalarNode):
                raise ValueError(f"the key on line {key.start_mark.line + 1} is not a name")
            line = key.start_mark.line + 1
            if key.value in lines:
                first = lines[key.value]
                where = f"line {line}" if first == line else f"line {first} and line {line}"
                raise ValueError(f"the key {key.value} is given twice, on {where}")
            lines[key.value] = line
            if (
                key.value in _TEXT_KEYS
                and isinstance(value, ScalarNode)
                and value.tag != _TAG + "null"
            ):
                value.tag = _TAG + "str"
            if key.value in ("step", "momentum") and isinstance(value, SequenceNode):
                _keep_tight_commas(value)
        super().flatten_mapping(node)


def _keep_tight_commas(node: SequenceNode) -> None:
    """Make a list in brackets into one text, in which the slip of [1,5, 2,9] can still be seen."""
    entries = node.value
    is_flat = all(isinstance(entry, ScalarNode) for entry in entries)
    if not (node.flow_style and is_flat and len(entries) > 1):
        return
    text = entries[0].value
    for before, entry in pairwise(entries):
        is_tight = entry.start_mark.index == before.end_mark.index + 1
        text += ("," if is_tight else ", ") + entry.value
    node.value = [ScalarNode(_TAG + "str", f"[{text}]")]


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML file of keys and values. Any fault is an InputError that names the file."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        content = yaml.load(path.read_bytes())
    except YAMLError as error:
        goes_on = re.search(rb"(step|momentum): *\[.*\] *[*/]", path.read_bytes())
        hint = "\nPut a formula that starts with a list in quotes." if goes_on else ""
        raise InputError(f"{path} is not valid YAML: {error}{hint}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold keys and values, one `key: value` to a line")
    return content
