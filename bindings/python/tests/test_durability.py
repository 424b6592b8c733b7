"""The ledger in a process that forks, runs threads, and opens the file by other means."""

import asyncio
import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

import callpact

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="it needs fork, and Linux's file locks"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

PAYMENT = {"type": "object", "properties": {"card": {"type": "string"}, "cents": {"type": "integer"}}}
CARD = "4929-planted-5501"
TEXT = f'{{"card": "{CARD}", "cents": "5"}}'
# Only a hang takes this long.
HANG = 120


def psql(url: str, sql: str) -> str:
    return subprocess.run(["psql", url, "-XAtqc", sql], check=True, capture_output=True, text=True).stdout


@pytest.fixture(params=["sqlite", "CALLPACT_TEST_POSTGRES", "CALLPACT_TEST_PGBOUNCER"])
def location(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[str]:
    if request.param == "sqlite":
        yield str(tmp_path / "ledger.db")
        return
    if request.param not in os.environ:
        pytest.skip("it needs `.ci/postgres`")
    server, name = os.environ["CALLPACT_TEST_POSTGRES"], f"callpact_test_{uuid.uuid4().hex}"
    psql(server, f"CREATE DATABASE {name}")
    yield os.environ[request.param].replace("/postgres?", f"/{name}?")
    psql(server, f"DROP DATABASE {name} WITH (FORCE)")


def payments(ledger: callpact.Ledger) -> callpact.Recorder[Any]:
    return ledger.tool_recorder("pay", PAYMENT, sensitive=["/card"])


def look_from_inside(location: str) -> None:
    """Do what releases a process's POSIX locks on a SQLite ledger."""
    if "://" not in location:
        with closing(sqlite3.connect(location)) as connection:
            connection.execute("SELECT COUNT(*) FROM callpact_calls").fetchall()
        for suffix in ["", "-shm"]:
            if Path(location + suffix).exists():
                os.close(os.open(location + suffix, os.O_RDONLY))


def from_outside(location: str, expression: str) -> str:
    """Evaluate `expression` in another program, which opens the ledger and closes it again."""
    code = f"import callpact, sys\nwith callpact.Ledger(sys.argv[1]) as ledger: print({expression})"
    command = [sys.executable, "-c", code, location]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=HANG).stdout.strip()


def stored_ids(location: str) -> set[str]:
    return set(from_outside(location, "*(record['request_id'] for record in ledger.records())").split())


def assert_card_is_not_stored(location: str) -> None:
    if "://" in location:
        stored = psql(location, "TABLE callpact_calls")
    else:
        stored = "".join(file.read_text("latin-1") for file in Path(location).parent.glob("ledger.db*"))
    assert "[masked]" in stored
    assert CARD not in stored


def fork(work: Callable[[], object]) -> multiprocessing.process.BaseProcess:
    process = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    process.start()
    return process


def exit_code(process: multiprocessing.process.BaseProcess) -> int | None:
    process.join(HANG)
    return process.exitcode


class Log:
    """Lines that any process appends, each as soon as the ledger has acknowledged something."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def add(self, line: str) -> None:
        with self.path.open("a") as file:
            file.write(line + "\n")

    def lines(self) -> list[str]:
        return self.path.read_text().splitlines()


@pytest.fixture
def log(tmp_path: Path) -> Log:
    return Log(tmp_path / "log")


@pytest.mark.parametrize("inherit", [True, False])
def test_workers_that_outlive_their_parents_ledger_store_and_claim_each_call_once(
    location: str, inherit: bool, log: Log
) -> None:
    ledger, go = callpact.Ledger(location), multiprocessing.get_context("fork").Event()
    payments(ledger).record("first", TEXT)

    def work() -> None:
        own = ledger if inherit else callpact.Ledger(location)
        own.count()
        go.wait()
        for number in range(15):
            if payments(own).record(f"r{number}", TEXT).is_new:
                log.add(f"new r{number}")
            look_from_inside(location)
            with own.once(f"r{number}", "pay") as is_mine:
                if is_mine:
                    log.add(f"paid r{number}")

    workers = [fork(work) for _ in range(4)]
    ledger.close()
    go.set()
    assert [exit_code(worker) for worker in workers] == [0] * 4
    assert sorted(log.lines()) == sorted(f"{what} r{number}" for what in ["new", "paid"] for number in range(15))
    assert from_outside(location, "ledger.count(), ledger.count(state='processed')") == "16 15"
    assert_card_is_not_stored(location)


def test_forking_while_threads_record_hangs_nobody_and_loses_nothing(location: str, log: Log) -> None:
    recorder, done = payments(callpact.Ledger(location)), threading.Event()
    failures: list[Exception] = []

    def keep_recording(name: str) -> None:
        try:
            while not done.is_set():
                log.add(recorder.record(f"{name}-{uuid.uuid4()}", TEXT).request_id)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=keep_recording, args=(name,)) for name in "ab"]
    for thread in threads:
        thread.start()
    children = [fork(lambda: log.add(recorder.record(f"child-{os.getpid()}", TEXT).request_id)) for _ in range(12)]
    done.set()
    for thread in threads:
        thread.join()
    assert ([exit_code(child) for child in children], failures) == ([0] * 12, [])
    assert stored_ids(location) == set(log.lines())


def test_killed_workers_lose_nothing_that_was_acknowledged(location: str, log: Log) -> None:
    recorder, context = payments(callpact.Ledger(location)), multiprocessing.get_context("fork")
    for run in range(8):
        under_way = context.Semaphore(0)

        def work(under_way: Any = under_way) -> None:
            while True:
                log.add(recorder.record(str(uuid.uuid4()), TEXT).request_id)
                look_from_inside(location)
                under_way.release()

        workers = [fork(work), fork(work)]
        for _ in range(run + 2):
            assert under_way.acquire(timeout=HANG)
        for worker in workers:
            worker.kill()
        assert [exit_code(worker) for worker in workers] == [-signal.SIGKILL] * 2
        log.add(recorder.record(f"parent-{run}", TEXT).request_id)
    assert stored_ids(location) >= set(log.lines())
    assert_card_is_not_stored(location)


def test_a_child_keeps_no_lock_of_a_parent_that_was_killed(tmp_path: Path, log: Log) -> None:
    location = str(tmp_path / "ledger.db")

    def parent() -> None:
        recorder = payments(callpact.Ledger(location))
        recorder.record("before", TEXT)
        if (child := os.fork()) == 0:
            signal.pause()
        log.add(str(child))
        recorder.record("after", TEXT)
        os.kill(os.getpid(), signal.SIGKILL)

    if (pid := os.fork()) == 0:
        try:
            parent()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
    try:
        # Leaving the write-ahead log needs every lock on the file.
        with closing(sqlite3.connect(location, timeout=10)) as connection:
            assert connection.execute("PRAGMA journal_mode = DELETE").fetchone() == ("delete",)
    finally:
        os.kill(int(log.lines()[0]), signal.SIGKILL)
    assert stored_ids(location) == {"before", "after"}


@pytest.mark.parametrize("look", [look_from_inside, lambda path: shutil.copy(path, path + ".bak")])
def test_looking_at_the_file_loses_no_call_and_no_claim(look: Callable[[str], object], tmp_path: Path) -> None:
    location = str(tmp_path / "ledger.db")
    ledger = callpact.Ledger(location)
    payments(ledger).record("first", TEXT)
    look(location)
    assert from_outside(location, "ledger.count()") == "1"
    payments(ledger).record("second", TEXT)
    assert ledger.claim("first", "pay") == "won"
    assert from_outside(location, "ledger.count(), ledger.claim('first', 'pay')") == "2 running"


def test_pythons_own_connection_stays_current_through_forks(tmp_path: Path) -> None:
    location = str(tmp_path / "ledger.db")
    recorder = payments(callpact.Ledger(location))
    with closing(sqlite3.connect(location)) as own, closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
        for count in range(1, 5):
            recorder.record(str(count), TEXT)
            assert own.execute("SELECT COUNT(*) FROM callpact_calls").fetchone() == (count,)
            assert exit_code(fork(lambda: None)) == 0
            assert from_outside(location, "ledger.count()") == str(count)
        own.backup(backup)
    assert stored_ids(str(tmp_path / "backup.db")) == {"1", "2", "3", "4"}


def test_a_fork_does_not_wait_for_a_thread_that_waits_for_the_write_lock(tmp_path: Path) -> None:
    location = str(tmp_path / "ledger.db")
    recorder = payments(callpact.Ledger(location))
    thread = threading.Thread(target=recorder.record, args=("late", TEXT))
    with closing(sqlite3.connect(location, isolation_level=None)) as own:
        own.execute("BEGIN IMMEDIATE")
        thread.start()
        assert [exit_code(fork(lambda: None)) for _ in range(5)] == [0] * 5
        assert thread.is_alive()
    thread.join()
    assert stored_ids(location) == {"late"}


def test_a_ledger_in_memory_survives_a_fork_and_is_refused_to_the_child(tmp_path: Path, log: Log) -> None:
    ledger = callpact.Ledger(":memory:")
    payments(ledger).record("first", TEXT)

    def work() -> None:
        with pytest.raises(callpact.LedgerError, match="in memory"):
            payments(ledger).record("second", TEXT)

    assert exit_code(fork(work)) == 0
    assert ledger.count() == 1
    assert not Path(":memory:").exists()


def test_the_variable_names_the_ledger_and_a_block_closes_it(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CALLPACT_LEDGER", "named.db")
    with callpact.Ledger() as ledger:
        recorder = payments(ledger)
        recorder.record("first", TEXT)
    assert [file.name for file in tmp_path.iterdir()] == ["named.db"]
    with pytest.raises(callpact.LedgerError, match="closed"):
        recorder.record("second", TEXT)
    ledger.close()


def test_tasks_record_and_claim_together(location: str) -> None:
    async def main() -> None:
        async with await callpact.AsyncLedger.open(location) as ledger:
            recorder = ledger.tool_recorder("pay", PAYMENT)

            async def handle(request_id: str) -> bool:
                assert (await recorder.record(request_id, TEXT)).result.unwrap()["cents"] == 5
                async with ledger.once(request_id, "pay") as is_mine:
                    return is_mine

            assert sum(await asyncio.gather(*(handle(str(number % 70)) for number in range(90)))) == 70
            assert [record["state"] async for record in ledger.records()] == ["processed"] * 70

    asyncio.run(main())


def test_the_loop_runs_while_a_record_waits_and_cancelling_loses_nothing(tmp_path: Path) -> None:
    location = str(tmp_path / "ledger.db")
    ledger = callpact.AsyncLedger(location)
    recorder = ledger.tool_recorder("pay", PAYMENT)

    async def main() -> None:
        with closing(sqlite3.connect(location, isolation_level=None)) as own:
            own.execute("BEGIN IMMEDIATE")
            tasks = [asyncio.create_task(recorder.record(str(number), TEXT)) for number in range(50)]
            assert not (await asyncio.wait(tasks, timeout=0.05))[0]
            for task in tasks:
                task.cancel()

    async def interrupted() -> None:
        async with ledger.once("0", "pay"):
            raise asyncio.CancelledError

    asyncio.run(main())
    assert ledger.blocking.count() == 50
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupted())
    assert [action["progress"] for action in ledger.blocking.actions("0")] == ["unfinished"]
