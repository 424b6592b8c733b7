"""pydantic-ai, with its mock model."""

from collections.abc import AsyncIterator
from typing import Any

import pytest
from pydantic import BaseModel, Field
from pydantic_ai import Agent, PromptedOutput
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, FunctionModel

from callpact.integrations.pydantic_ai import Callpact


def answering(*responses: ModelResponse) -> FunctionModel:
    rest = iter([*responses, ModelResponse([TextPart("done")])])
    return FunctionModel(lambda _messages, _info: next(rest))


def calling(*arguments: Any, name: str = "delete", finish: Any = "tool_call") -> ModelResponse:
    return ModelResponse([ToolCallPart(name, it) for it in arguments], finish_reason=finish)


def agent_of(model: FunctionModel, ran: list[list[str]], **options: Any) -> Agent[Any, str]:
    def delete(paths: list[str], dry_run: bool = False) -> int:
        ran.append(paths)
        return len(paths)

    return Agent(model, tools=[delete], capabilities=[Callpact(**options)], retries=3)


def run(*responses: ModelResponse, **options: Any) -> tuple[list[list[str]], list[ModelMessage]]:
    ran: list[list[str]] = []
    return ran, agent_of(answering(*responses), ran, **options).run_sync("go").all_messages()


@pytest.mark.parametrize("arguments", ['{"paths": "[\\"a\\", \\"b\\"]"}', {"paths": '["a", "b"]'}])
def test_a_stringified_array_is_repaired_also_in_the_history(arguments: Any) -> None:
    ran, messages = run(calling(arguments))
    assert ran == [["a", "b"]]
    assert messages[1].parts[0].args_as_dict() == {"paths": ["a", "b"]}


@pytest.mark.parametrize(("text", "finish"), [('{"paths": ["a", "b', "tool_call"), ('{"paths": ["a"]}', "length")])
def test_a_cut_off_call_never_runs_and_the_model_hears_why(text: str, finish: str) -> None:
    ran, messages = run(calling(text, finish=finish), calling('{"paths": ["c"]}'))
    assert ran == [["c"]]
    assert "Call the tool again" in messages[2].parts[0].content


def test_a_refused_call_leaves_its_neighbour_to_run() -> None:
    ran, messages = run(calling('{"paths": ["a"], "dry_rnu": true}', '{"paths": ["b"], "file_paths": ["b"]}'))
    assert ran == [["b"]]
    assert "dry_run" in str(messages[2].parts)
    assert "file_paths" in str(messages[2].parts)


def test_less_is_repaired_for_a_destructive_tool() -> None:
    ran: list[list[str]] = []

    def archive(paths: list[str]) -> None:
        ran.append(paths)

    for marked, expected in [(set[str](), [["a b"]]), ({"archive"}, [])]:
        ran.clear()
        model = answering(calling('{"paths": "a b"}', name="archive"))
        Agent(model, tools=[archive], capabilities=[Callpact(destructive=marked)], retries=3).run_sync("go")
        assert ran == expected


def test_a_streamed_call_is_repaired() -> None:
    async def stream(messages: list[ModelMessage], _info: AgentInfo) -> AsyncIterator[Any]:
        yield {0: DeltaToolCall("delete", "{paths: 'a'}")} if len(messages) == 1 else "done"

    ran: list[list[str]] = []
    assert agent_of(FunctionModel(stream_function=stream), ran).run_stream_sync("go").get_output() == "done"
    assert ran == [["a"]]


class Answer(BaseModel):
    sizes: list[int]


def test_structured_output_is_repaired_or_retried() -> None:
    cut, fixed = calling('{"sizes": [1]}', name="final_result", finish="length"), "{sizes: '[1, 2]'}"
    by_tool = Agent(answering(cut, calling(fixed, name="final_result")), output_type=Answer, capabilities=[Callpact()])
    assert by_tool.run_sync("go").output == Answer(sizes=[1, 2])
    model = answering(ModelResponse([TextPart(f"Here: {fixed}")]))
    by_text = Agent(model, output_type=PromptedOutput(Answer), capabilities=[Callpact()])
    assert by_text.run_sync("go").output == Answer(sizes=[1, 2])


def test_output_that_the_framework_wraps_is_kept() -> None:
    for response, output_type in [
        (calling('{"response": "[1]"}', name="final_result"), list[int]),
        (ModelResponse([TextPart('{"response": [1]}')]), PromptedOutput(list[int])),
        (
            ModelResponse([TextPart('{"result": {"kind": "list", "data": {"response": [1]}}}')]),
            PromptedOutput([list[int], Answer]),
        ),
    ]:
        assert Agent(answering(response), output_type=output_type, capabilities=[Callpact()]).run_sync("go").output == [
            1
        ]


def test_an_aliased_field_reaches_structured_output() -> None:
    class Plan(BaseModel, populate_by_name=True):
        path: str
        dry_run: bool = Field(False, alias="simulate")

    text = '{"path": "a", "dry_run": true}'
    for response, output_type in [
        (calling(text, name="final_result"), Plan),
        (ModelResponse([TextPart(text)]), PromptedOutput(Plan)),
    ]:
        agent = Agent(answering(response), output_type=output_type, capabilities=[Callpact()])
        assert agent.run_sync("go").output.dry_run
