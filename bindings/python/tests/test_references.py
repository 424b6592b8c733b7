"""The command's references to code."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PAY = """
from pydantic import BaseModel, field_validator

class Pay(BaseModel):
    cents: int

    @field_validator("cents")
    @classmethod
    def in_fives(cls, cents):
        if cents % 5:
            raise ValueError("must be in fives")
        return cents
"""
# Unlike `python -m`, an installed script does not have the working folder on its path.
COMMAND = [sys.executable, "-P", "-m", "callpact"]


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def exits(self, status: int, line: str, text: str = "") -> subprocess.CompletedProcess[str]:
        command = [*COMMAND, *line.split()]
        ran = subprocess.run(command, cwd=self.folder, input=text, capture_output=True, text=True, timeout=120)
        assert ran.returncode == status, f"{line}\n{ran.stdout}{ran.stderr}"
        return ran


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path)


def test_the_library_does_not_import_the_loader() -> None:
    code = "import sys, callpact; sys.exit(any(it.startswith('callpact._command') for it in sys.modules))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_models_validators_run(project: Project) -> None:
    project.write({"app/__init__.py": "", "app/pay.py": PAY, "app/models.py": "from .pay import Pay", "json.py": PAY})
    for reference in ("app.models:Pay", "app/models.py:Pay", f"{project.folder}/json.py:Pay"):
        assert project.exits(0, f"parse {reference}", "{cents: '10'}").stdout == '{"cents":10}\n'
    ran = project.exits(1, "validate app.models:Pay --lines", '{"cents": 5}\n{"cents": 7}\n' * 2000)
    assert (ran.stdout + ran.stderr).count("must be in fives") == 2000
    assert "checks of its own" in project.exits(0, "export app.models:Pay").stderr
    assert "it has Pay" in project.exits(2, "export app.models:Pya").stderr
    assert "No module named 'ap'" in project.exits(2, "export ap.models:Pay").stderr
    assert "npm install callpact" in project.exits(2, "export tools.js#tools").stderr


def test_code_runs_only_when_an_argument_names_it(project: Project) -> None:
    project.write({"m.py": "open('ran', 'w')\nS = int", "m:S": '{"type": "string"}', "r.json": '{"$ref": "m.py:S"}'})
    project.exits(0, "validate m:S", '"a"')
    assert "m.py:NAME" in project.exits(2, "validate m.py", "1").stderr
    project.exits(2, "validate r.json", "1")
    project.exits(2, "check")
    assert not (project.folder / "ran").exists()


def test_a_module_cannot_take_the_commands_input_output_or_exit_status(project: Project) -> None:
    noisy = """
import argparse, os, sys, threading, time, callpact
print("one"); os.write(1, b"two"); sys.stdin.read(); os.read(0, 9); argparse.ArgumentParser().parse_args()
threading.Thread(target=time.sleep, args=[999]).start(); os.chdir("..")
N = callpact.define(["number", ":", lambda it: print("three") or True])
Leaving = callpact.define(["number", ":", lambda it: sys.exit(0)])
"""
    project.write({"noisy.py": noisy, "exits.py": "raise SystemExit(0)", "fails.py": "\n{}['KEY']", "in.json": "4"})
    ran = project.exits(0, "parse noisy:N", "3")
    assert (ran.stdout, ran.stderr[:12]) == ("3\n", "one\ntwothree")
    project.exits(0, "parse noisy:N in.json")
    project.exits(1, "parse noisy:Leaving", "3")
    assert "exited when it was imported" in project.exits(2, "check exits:c").stderr
    project.write({"leaves.py": "import os\nos._exit(0)"})
    project.exits(2, "check leaves:c")
    assert "fails.py, line 2" in project.exits(2, "check fails:c").stderr


def test_a_module_cannot_keep_a_signal(project: Project) -> None:
    project.write({"m.py": "import signal\nsignal.signal(signal.SIGTERM, print)\nS = int"})
    with subprocess.Popen([*COMMAND, "parse", "m:S"], cwd=project.folder, stdin=subprocess.PIPE) as command:
        # More than a pipe holds, so that this returns only once the command is reading.
        command.stdin.write(b" " * 1_000_000)
        command.stdin.flush()
        command.terminate()
        assert command.wait(timeout=20) == -signal.SIGTERM


def test_two_versions_of_a_program_are_not_taken_for_one(project: Project) -> None:
    models = "import dataclasses, kinds\n@dataclasses.dataclass\nclass T:\n    a: kinds.A"
    project.write({"old/m.py": models, "old/kinds.py": "A = int", "new/m.py": models, "new/kinds.py": "A = str"})
    project.exits(1, "diff old/m.py:T new/m.py:T")
    project.exits(0, "diff old/m.py:T old/m.py:T")


def test_diff_knows_of_validators(project: Project) -> None:
    more = "class Plain(BaseModel):\n    cents: int\nplain, checked = {'pay': Plain}, {'pay': Pay}"
    project.write({"m.py": PAY + more})
    for plain, checked in (("m:Plain", "m:Pay"), ("m:plain", "m:checked")):
        assert "unknown" in project.exits(1, f"diff {plain} {checked}").stdout
        project.exits(0, f"diff {checked} {plain}")


def test_tools_are_taken_in_the_forms_that_programs_have_them(project: Project) -> None:
    tools = """
import callpact
def pay(order: Pay):
    "Pays."
functions, by_name = [pay], {"pay": callpact.Tool(pay, destructive=True)}
toolset = callpact.Toolset([pay], sensitive=["/order/cents"])
"""
    server = "from t import pay\nfrom mcp.server.mcpserver import MCPServer\nserver = MCPServer()\nserver.tool()(pay)"
    server += "\nobjects = server._tool_manager.list_tools()"
    project.write({"t.py": PAY + tools, "s.py": server, "a.py": "import t, pydantic_ai\npay = pydantic_ai.Tool(t.pay)"})
    calls = '{"order": {"cents": 5}}\n{"order": {"cents": 777}}\n'
    for reference in ("t:pay", "t:functions", "t:by_name", "t:toolset", "s:server", "s:objects"):
        lines = project.exits(1, f"parse {reference} --lines --json", calls).stdout.splitlines()
        assert [json.loads(line)["ok"] for line in lines] == [True, False], reference
    project.write({"j.py": "tools = {'a': {'type': 'object'}, 'b': {'parameters': {'required': ['id']}}}"})
    project.exits(0, "validate j:tools --tool a", "{}")
    project.exits(1, "validate j:tools --tool b", "{}")
    assert "777" not in project.exits(1, "parse t:toolset --lines", calls).stderr
    (listed,) = json.loads(project.exits(0, "snapshot t:by_name").stdout)["tools"]
    assert (listed["description"], listed["annotations"]) == ("Pays.", {"destructiveHint": True})
    assert "cannot reach" in project.exits(2, "validate a:pay", "{}").stderr


def test_a_contracts_schemas_and_functions_run(project: Project) -> None:
    file = "contract: pay\nwrite: 1\nversions:\n  1: {def: {euros: number}}\n  2: {migrate: [call: {function: up}]}\n"
    code = """
import callpact
pay = callpact.Contract(
    "contracts/pay.yaml", schemas={2: Pay}, functions={"up": lambda it: {"cents": round(it["euros"] * 100)}}
)
"""
    project.write({"contracts/pay.yaml": file, "c.py": PAY + code})
    assert project.exits(0, "migrate c:pay --from 1", '{"euros": 2}\n').stdout == '{"cents":200}\n'
    project.exits(1, "migrate c:pay --from 1", '{"euros": 0.01}\n')
    project.exits(1, "parse c:pay", '{"euros": 0.01}')
    assert "contracts/pay.yaml" in project.exits(1, "check c:pay").stdout
    assert "is not a contract" in project.exits(2, "check c:Pay").stderr


def test_a_model_starts_a_contract_whose_next_version_is_drafted_in_its_file(project: Project) -> None:
    code = """
import callpact
class Later(BaseModel):
    cents: str
pay = callpact.Contract("pay.yaml", schemas={1: Pay, 2: Later})
inline = callpact.Contract({"contract": "c", "versions": {1: {}, 2: {}}}, schemas={1: Pay, 2: Later})
"""
    project.write({"m.py": PAY, "c.py": PAY + code})
    assert "checks of its own" in project.exits(0, "init pay --from m:Pay").stderr
    file = project.folder / "pay.yaml"
    file.write_text(file.read_text() + "  2:\n    prompt: pay-v2\n")
    project.exits(0, "draft c:pay --write")
    assert project.exits(0, "migrate c:pay --from 1", '{"cents": 5}\n').stdout == '{"cents":"5"}\n'
    assert "does not edit" in project.exits(2, "draft c:inline --write").stderr
    project.exits(0, "record c:pay", '{"request_id": "a", "text": "{\\"cents\\": 5}"}\n')
    assert "schemas in code" in project.exits(2, "drift c:pay --adopt").stderr
    for own in ("c.py", "pay.yaml"):
        project.exits(2, f"migrate c:pay --from 1 --out {own}", '{"cents": 5}\n')
