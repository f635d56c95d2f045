# Import gensmooth. A clone runs its own src/, here and in the jobs, whichever copy is installed.

import os
import sys
from pathlib import Path

SOURCE = Path(workflow.basedir).resolve() / "src"
if (SOURCE / "gensmooth/__init__.py").is_file():
    # The logger may have loaded the installed copy already.
    for module in [name for name in sys.modules if name.partition(".")[0] == "gensmooth"]:
        del sys.modules[module]
    sys.path.insert(0, str(SOURCE))
    paths = filter(None, [str(SOURCE), os.environ.get("PYTHONPATH")])
    os.environ.update(PYTHONPATH=os.pathsep.join(paths))

from gensmooth import warm_start
from gensmooth.process import ONE_THREAD, collect_seldom

collect_seldom()  # Before the slow imports.

from gensmooth.core.discovery import CITATION, modules_in
from gensmooth.study.config import EXPERIMENTS, Locks, checked_config, default_config
from gensmooth.study.config import data_files, exit_on_bad_input
from gensmooth.study.experiments import CONTESTS, SIX_THEOREMS
from gensmooth.study.sources import code, digest, nearby, parameters_of, users_imports

# The paper's sources are here. The outputs, and the paths in a config, start in the working folder.
PROJECT = nearby(SOURCE.parent)
