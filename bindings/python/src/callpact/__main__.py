"""The `callpact` command."""

import os
import signal
import sys

from ._native import run_command


def _script() -> str:
    """Give the whole path of the installed `callpact` script, or an empty string if there is none."""
    if not sys.argv[0].endswith(".py"):
        return os.path.abspath(sys.argv[0])
    # Only `python -m callpact` pays for these imports.
    import shutil
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    return shutil.which("callpact", path=folders) or ""


def main() -> int:
    """Run the command line, and give its exit status."""
    # Python's handler only sets a flag, which nothing reads until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `proxy --wrap` writes this into a client's file. The process's own program is only the interpreter.
    os.environ.setdefault("CALLPACT_COMMAND", _script())
    return run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
