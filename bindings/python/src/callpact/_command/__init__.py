"""Loading the code that an argument of the command names. The library itself never imports this."""

import os
import sys
import traceback
from os import _exit
from pathlib import Path
from typing import Any, NoReturn

from .exported import Exported, NotUsableError
from .modules import import_module

_OWN_PROCESS = os.getpid()
_BAD_USAGE = 2


def _member(module: object, name: str) -> object:
    found = module
    for part in name.split("."):
        is_dict = isinstance(found, dict)
        members = found if isinstance(found, dict) else getattr(found, "__dict__", {})
        try:
            found = members[part] if is_dict else getattr(found, part)
        except (KeyError, AttributeError):
            names = [str(it) for it in members if not str(it).startswith("_")]
            hint = f"it has {', '.join(names[-20:])}" if names else None
            raise NotUsableError(f"there is no `{part}`", hint) from None
    return found


def _failure(error: BaseException) -> dict[str, Any]:
    if isinstance(error, NotUsableError):
        return {"error": error.args[0], "hint": error.hint}
    if isinstance(error, SystemExit):
        hint = 'start the program under `if __name__ == "__main__":`, or keep its schemas in a module of their own'
        return {"error": f"its module exited when it was imported, with {error.code!r}", "hint": hint}
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError):
        hint = f"{sys.executable} looked for it in {Path.cwd()} and among its own packages"
        return {"error": message, "hint": hint}
    own = (str(Path(__file__).parents[1]) + os.sep, "<frozen ")
    frames = [it for it in traceback.extract_tb(error.__traceback__) if not it.filename.startswith(own)]
    places = [f"{it.filename}, line {it.lineno}" for it in frames if "importlib" not in it.filename]
    return {"error": message, "hint": f"it was raised at {places[-1]}" if places else None}


def _exit_at_once(status: int) -> NoReturn:
    """Stands in for `os._exit`, with which a module could make the command seem to have passed."""
    if os.getpid() == _OWN_PROCESS:
        os.write(2, b"error: the program's code ended the process before the command had finished\n")
        _exit(_BAD_USAGE)
    _exit(status)


def load(module_name: str, is_file: bool, name: str) -> tuple[dict[str, Any], list[object], dict[str, object]]:
    """What `name` stands for in a module: see `Exported` in `callpact-cli`."""
    # The command's input, results and arguments are not the module's, also when its validators run later.
    sys.stdin, sys.stdout, sys.argv = open(os.devnull), sys.stderr, [module_name]  # noqa: SIM115
    os._exit = _exit_at_once
    folder = Path.cwd()
    try:
        module = import_module(module_name, is_file=is_file)
        exported = Exported()
        description = exported.describe(_member(module, name))
        return description | {"file": getattr(module, "__file__", None)}, exported.terms, exported.policy
    except BaseException as error:
        return _failure(error), [], {}
    finally:
        # The command's other arguments count from where it was started.
        os.chdir(folder)
