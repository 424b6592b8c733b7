"""The links of the manual, as `.ci/links` finds them. The release scripts run it on the packed forms."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from support import ROOT


def dead_links(folder: Path) -> list[str]:
    run = subprocess.run([sys.executable, ROOT / ".ci/links", folder], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (1 if run.stdout else 0, "")
    return run.stdout.splitlines()


def test_the_manual_links_only_to_what_the_npm_package_ships(tmp_path: Path) -> None:
    assert {"docs", "CHANGELOG.md"} <= set(json.loads((ROOT / "package.json").read_bytes())["files"])
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    assert dead_links(tmp_path) == []


def test_the_wheels_readme_needs_no_other_file(tmp_path: Path) -> None:
    shutil.copy(ROOT / tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["readme"], tmp_path)
    assert dead_links(tmp_path) == []


def test_only_a_link_to_no_file_or_heading_is_dead(tmp_path: Path) -> None:
    (tmp_path / "outside.md").touch()
    folder = tmp_path / "manual"
    folder.mkdir()
    (folder / "b.md").write_text("# A list's `items`\n## Again\n## Again\n```sh\n# A comment\n```\n")
    (folder / "a.md").write_text(
        "# Top\n[`a`](b.md#a-lists-items) [b](b.md#again-1) [c](#top) [d](https://example.com) `[N](code)`\n"
        "```\n[e](fenced)\n```\n"
        "[f](c.md) [g\nh](b.md#a-comment) [i](#again) ![j](../outside.md)\n\n[k]: d.md\n"
    )
    assert dead_links(folder) == [f"a.md: {it}" for it in ("c.md", "b.md#a-comment", "#again", "../outside.md", "d.md")]
