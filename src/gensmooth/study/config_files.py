"""Config files as they are read outside the workflow: before it starts, and by `redraw`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config
from snakemake_interface_common.exceptions import WorkflowError

from gensmooth.core.errors import InputError
from gensmooth.core.validation import read_yaml
from gensmooth.render.look import Look
from gensmooth.study.settings import Config, read_config


def require_readable(arguments: Sequence[str]) -> None:
    """Refuse a broken `--configfile` among Snakemake's arguments, by its name.

    Snakemake opens these before the workflow can, and would not say which one is broken.
    """
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", type=Path, default=[])
    for file in parser.parse_known_args(arguments)[0].configfile:
        try:
            read_yaml(file)
            load_configfile(file)
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None
        except UnicodeError:
            raise InputError(f"{file} should be saved as UTF-8") from None
        except WorkflowError as error:
            raise InputError(f"{file}: {error}") from None


def outdir_and_look(outdir: Path | None, files: list[Path]) -> tuple[Path, Look]:
    """The outdir and the look of the figures that `redraw` takes from the config files."""
    outdir = outdir or _merged(files).outdir
    # A folder of `gensmooth reproduce` has a config of its own.
    defaults = [folder / "config/config.yaml" for folder in (outdir, Path())]
    first = [file for file in defaults if file.exists()][:1]
    return outdir, _merged([*first, *files]).figures


def _merged(files: list[Path]) -> Config:
    """As the workflow merges them. Unknown keys are kept, so that a typo is refused."""
    sources = [(file, read_yaml(file)) for file in files]
    unused = {*Config.model_fields, "__use_yte__"} - {"figures", "outdir"}
    merged: dict[str, Any] = {}
    for _, content in sources:
        update_config(merged, {key: value for key, value in content.items() if key not in unused})
    return read_config(merged, sources)
