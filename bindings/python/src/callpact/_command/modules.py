"""Importing a module by its dotted name or by its file."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

_roots: list[Path] = []
"""The folders from which modules have been imported for the command."""


def _has(root: Path, name: str) -> bool:
    return (root / name).is_dir() or (root / f"{name}.py").is_file()


def _is_from(module: object, root: Path, name: str) -> bool:
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    return any(it and (Path(it) == root / f"{name}.py" or Path(it).is_relative_to(root / name)) for it in places)


def _search_first(root: Path) -> None:
    """Put `root` first on the path.

    Two versions of a program have modules with the same names. Those of an earlier root are forgotten, or `diff` would
    compare the first version with itself.
    """
    earlier = [it for it in _roots if it != root]
    tops = {name.partition(".")[0] for name in sys.modules} - {"callpact"} if earlier else set()
    stale = {top for top in tops if _has(root, top) and any(_is_from(sys.modules.get(top), it, top) for it in earlier)}
    for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
        del sys.modules[name]
    _roots.append(root)
    sys.path.insert(0, str(root))


def _root_of(file: Path) -> Path:
    """The folder above the outermost package that holds `file`."""
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def _import_file(file: Path) -> ModuleType:
    root = _root_of(file)
    parts = [part for part in file.relative_to(root).with_suffix("").parts if part != "__init__"]
    _search_first(root)
    is_taken = parts[0] in sys.modules and not _is_from(sys.modules[parts[0]], root, parts[0])
    if not is_taken and not any("." in part for part in parts):
        spec = importlib.util.find_spec(".".join(parts))
        if spec and spec.origin and Path(spec.origin) == file:
            return importlib.import_module(spec.name)
    # Its own name leads to another module, as `types` does.
    spec = importlib.util.spec_from_file_location(f"_referenced_{len(_roots)}", file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} cannot be imported")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def import_module(name: str, *, is_file: bool) -> ModuleType:
    """Import the module with a dotted `name` as `python -m` would find it, or the one in the file `name`."""
    if not is_file:
        _search_first(Path.cwd())
        return importlib.import_module(name)
    # A file may name its neighbours from the working folder, as in `from app.common import Id`.
    sys.path.insert(0, str(Path.cwd()))
    return _import_file(Path(name).resolve())
