"""The `callpact` command."""

import os
import sys
import threading
from os import _exit
from typing import Any

from ._native import run_command


def _script() -> str | None:
    """Give the whole path of the installed `callpact` script, if there is one."""
    if not sys.argv[0].endswith(".py"):
        return os.path.abspath(sys.argv[0])
    # Only `python -m callpact` pays for these imports.
    import shutil
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    return shutil.which("callpact", path=folders)


def _load(module: str, is_file: bool, name: str) -> tuple[dict[str, Any], list[object], dict[str, object]]:
    # Only a reference to code pays for this import.
    from ._command import load

    return load(module, is_file, name)


def main() -> int:
    """Run the command line, and give its exit status."""
    status = run_command(sys.argv[1:], _script(), _load)
    # Python would wait for a thread that an imported module has started.
    if any(not it.daemon for it in threading.enumerate() if it is not threading.current_thread()):
        sys.stderr.flush()
        _exit(status)
    return status


if __name__ == "__main__":
    sys.exit(main())
