"""The OpenAI Agents SDK, with its mock model and no tracing."""

import asyncio
from typing import Any

import pytest
from agents import Agent, ModelBehaviorError, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel

from callpact.integrations.openai_agents import OutputSchema, protect

set_tracing_disabled(True)


def run(text: str, status: str | None = None, **tool_options: Any) -> tuple[list[list[str]], str]:
    """The calls that ran, and what the model was told."""
    ran: list[list[str]] = []

    @function_tool(**tool_options)
    def delete(paths: list[str], dry_run: bool = False, why: str | None = None) -> str:
        ran.append(paths)
        return "deleted"

    call = function_call("delete", text, call_id="1").model_copy(update={"status": status})
    model = ScriptedModel([[call], [assistant_message("done")]])
    asyncio.run(Runner.run(protect(Agent("test", model=model, tools=[delete])), "go"))
    return ran, model.last_call.input[-1]["output"]


def test_a_stringified_array_is_repaired() -> None:
    assert run('{"paths": "[\\"a\\", \\"b\\"]"}') == ([["a", "b"]], "deleted")


@pytest.mark.parametrize(("text", "status"), [('{"paths": ["a", "b', None), ('{"paths": ["a"]}', "incomplete")])
def test_a_cut_off_call_never_runs_and_the_model_hears_why(text: str, status: str | None) -> None:
    ran, told = run(text, status)
    assert ran == []
    assert "Call the tool again" in told


def test_the_model_hears_of_a_dropped_key() -> None:
    ran, told = run('{"paths": ["a"], "file_paths": ["a"]}')
    assert ran == [["a"]]
    assert "file_paths" in told


def test_a_repair_cannot_slip_past_an_approval() -> None:
    async def needs_approval(_context: object, arguments: dict[str, Any], _call_id: str) -> bool:
        return "/" in arguments.get("paths", ())

    ran, told = run('{"Paths": ["/"]}', needs_approval=needs_approval)
    assert ran == []
    assert '{"paths":["/"]}' in told


class Answer(BaseModel):
    sizes: dict[str, int]


def test_a_final_answer_is_repaired_or_raises() -> None:
    def answer(text: str) -> object:
        agent = Agent("test", model=ScriptedModel([[assistant_message(text)]]), output_type=OutputSchema(Answer))
        return asyncio.run(Runner.run(agent, "go")).final_output

    assert answer('```json\n{"sizes": [{"key": "a", "value": 1}]}\n```') == Answer(sizes={"a": 1})
    with pytest.raises(ModelBehaviorError):
        answer('{"sizes": [')


@pytest.mark.parametrize("behavior", ["stop_on_first_tool", {"stop_at_tool_names": ["delete"]}])
def test_words_for_the_model_are_never_the_final_output(behavior: Any) -> None:
    @function_tool
    def delete(path: str, dry_run: bool = False) -> str:
        return "deleted"

    texts = ['{"path": "a", "dry_rnu": true}', '{"path": "a", "file_path": "a"}']
    model = ScriptedModel([[function_call("delete", text, call_id=str(at))] for at, text in enumerate(texts)])
    agent = protect(Agent("test", model=model, tools=[delete], tool_use_behavior=behavior))
    assert asyncio.run(Runner.run(agent, "go")).final_output == "deleted"
