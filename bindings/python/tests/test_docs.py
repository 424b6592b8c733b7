"""The Python examples of the README and the manual."""

import re
import shutil
import sys
import types
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/reference/python.md", "docs/reference/testing.md"])
def test_examples_run(page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"{page}, example {number}", "exec"), vars(module))
