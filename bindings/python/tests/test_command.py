"""The `callpact` command in the package."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from support import EXAMPLES

PARSE = [sys.executable, "-m", "callpact", "parse", EXAMPLES / "forecast.schema.json"]


def test_it_gives_results_and_exit_statuses() -> None:
    accepted = subprocess.run(PARSE, input=b"{city: 'Oslo', days: '3'}", capture_output=True, check=False)
    assert (accepted.returncode, accepted.stdout) == (0, b'{"city":"Oslo","days":3}\n')
    assert subprocess.run(PARSE, input=b"{", capture_output=True, check=False).returncode == 1


def test_ctrl_c_ends_it_while_it_waits() -> None:
    def as_in_a_terminal() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(PARSE, stdin=subprocess.PIPE, preexec_fn=as_in_a_terminal) as command:
        # More than a pipe holds, so that this returns only once the command is reading.
        command.stdin.write(b" " * 1_000_000)
        command.stdin.flush()
        command.send_signal(signal.SIGINT)
        assert command.wait(timeout=20) == -signal.SIGINT


def test_wrap_writes_the_script_and_not_the_interpreter(tmp_path: Path) -> None:
    script, config = tmp_path / "bin" / "callpact", tmp_path / "mcp.json"
    script.parent.mkdir()
    script.write_text("from callpact.__main__ import main\nraise SystemExit(main())\n")
    config.write_text('{"mcpServers": {"a": {"command": "a", "args": []}}}')
    subprocess.run([sys.executable, script, "proxy", "--wrap", config, "--yes"], check=True)
    entry = json.loads(config.read_text())["mcpServers"]["a"]
    assert entry == {"command": str(script), "args": ["proxy", "--", "a"]}
