"""The import cost of the command line."""

import subprocess
import sys


def test_importing_the_cli_loads_no_large_library():
    code = (
        "import sys, zorbi.cli; print({'numpy', 'numba', 'ray', 'matplotlib'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
