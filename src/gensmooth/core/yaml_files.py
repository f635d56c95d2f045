"""Config and problem files, read as YAML 1.2: 010 is ten, 1:30 is text, and no key comes twice."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from gensmooth.core.errors import InputError

# Under these keys 1.10 is the text "1.10", and not the number 1.1.
_TEXT_KEYS = {"name", "formula", "ell", "domain", "step", "momentum", "bound", "outdir"}
_TAG = "tag:yaml.org,2002:"


class _Constructor(SafeConstructor):
    def flatten_mapping(self, node: MappingNode) -> None:
        """Called on each mapping as it was written, before any `<<` is merged into it."""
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
        super().flatten_mapping(node)


def read_yaml(path: Path) -> dict[str, Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        content = yaml.load(path.read_bytes())
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold keys and values, one `key: value` to a line")
    return content
