"""Starting and stopping the programs that the gateway's measurements compare. All listen on loopback."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

START_SECONDS = 90


@dataclass(frozen=True)
class Listening:
    """A running server."""

    pid: int
    port: int


@contextmanager
def running(command: Sequence[str], env: Mapping[str, str] | None = None) -> Iterator[tuple[int, Path]]:
    """Runs `command` until the block ends, and gives its process id and the file of its output."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield process.pid, Path(log.name)
        except Exception as error:
            error.add_note(f"{command[0]} last printed:\n{Path(log.name).read_text()[-1000:]}")
            raise
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def gateway(callpact: str, upstream: str, *options: str) -> Iterator[Listening]:
    """Runs `callpact gateway` on a free port."""
    with running([callpact, "gateway", "--upstream", upstream, "--listen", "127.0.0.1:0", *options]) as (pid, log):
        deadline = time.monotonic() + START_SECONDS
        while not (found := re.search(r"listening on http://127\.0\.0\.1:(\d+)\n", log.read_text())):
            if time.monotonic() > deadline:
                raise TimeoutError("the gateway did not start")
            time.sleep(0.05)
        yield Listening(pid, int(found[1]))


def free_port() -> int:
    """A port for a program that cannot choose one and say which."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
