"""Programs as users write them, each of which offers a model two tools and runs its calls.

A program gets the provider's URL, the one line that wraps a client, and whether to stream.
"""

import asyncio
import functools
import json
from collections.abc import Callable
from typing import Any

import agents
import anthropic
import httpx2
import ollama
import openai
from google import genai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

Wrap = Callable[[Any], Any]

RAN: list[tuple[object, ...]] = []


def pay(to: str, amount: int, dry_run: bool = False) -> str:
    """Pay someone."""
    RAN.append(("pay", to, amount, dry_run))
    return "Paid."


def look_up(name: str) -> str:
    """Find someone."""
    RAN.append(("look_up", name))
    return "Found."


FUNCTIONS: dict[str, Callable[..., str]] = {"pay": pay, "look_up": look_up}
SCHEMAS = {
    "pay": {
        "type": "object",
        "properties": {"to": {"type": "string"}, "amount": {"type": "integer"}, "dry_run": {"type": "boolean"}},
        "required": ["to", "amount"],
    },
    "look_up": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
}
MESSAGES = [{"role": "user", "content": "Pay Ada."}]
CHAT_TOOLS = [{"type": "function", "function": {"name": name, "parameters": it}} for name, it in SCHEMAS.items()]


@functools.cache
def client_of(api: str, url: str, is_async: bool = False) -> Any:
    if api == "gemini":
        return genai.Client(api_key="key", vertexai=False, http_options={"base_url": url})
    if api == "ollama":
        return (ollama.AsyncClient if is_async else ollama.Client)(url)
    if api == "anthropic":
        return (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(base_url=url)
    return (openai.AsyncOpenAI if is_async else openai.OpenAI)(base_url=f"{url}/v1")


def openai_chat(url: str, wrap: Wrap, stream: bool) -> None:
    completions = wrap(client_of("openai", url)).chat.completions
    request = {"model": "m", "messages": MESSAGES, "tools": CHAT_TOOLS}
    if stream:
        with completions.stream(**request) as events:
            reply = events.get_final_completion()
    else:
        reply = completions.create(**request)
    for call in reply.choices[0].message.tool_calls or []:
        FUNCTIONS[call.function.name](**json.loads(call.function.arguments))


async def openai_responses(url: str, wrap: Wrap, stream: bool) -> None:
    responses = wrap(client_of("openai", url, True)).responses
    tools = [{"type": "function", "name": name, "parameters": it, "strict": False} for name, it in SCHEMAS.items()]
    if stream:
        async with responses.stream(model="m", input=MESSAGES, tools=tools) as events:
            items = [event.item async for event in events if event.type == "response.output_item.done"]
    else:
        items = (await responses.create(model="m", input=MESSAGES, tools=tools)).output
    for item in items:
        if item.type == "function_call":
            FUNCTIONS[item.name](**json.loads(item.arguments))


def anthropic_messages(url: str, wrap: Wrap, stream: bool) -> None:
    messages = wrap(client_of("anthropic", url)).messages
    tools = [{"name": name, "input_schema": it} for name, it in SCHEMAS.items()]
    request = {"model": "m", "max_tokens": 99, "messages": MESSAGES, "tools": tools}
    if stream:
        with messages.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = messages.create(**request)
    for block in reply.content:
        if block.type == "tool_use":
            FUNCTIONS[block.name](**block.input)


def google_automatic_calls(url: str, wrap: Wrap, stream: bool) -> None:
    client = wrap(client_of("gemini", url))
    request = {"model": "m", "contents": "Pay Ada.", "config": {"tools": [pay, look_up]}}
    if stream:
        list(client.models.generate_content_stream(**request))
    else:
        client.models.generate_content(**request)


async def google_async(url: str, wrap: Wrap, stream: bool) -> None:
    models = wrap(client_of("gemini", url)).aio.models
    declarations = [{"name": name, "parameters_json_schema": it} for name, it in SCHEMAS.items()]
    request = {"model": "m", "contents": "Pay Ada.", "config": {"tools": [{"function_declarations": declarations}]}}
    if stream:
        chunks = [chunk async for chunk in await models.generate_content_stream(**request)]
    else:
        chunks = [await models.generate_content(**request)]
    for call in (call for chunk in chunks for call in chunk.function_calls or []):
        FUNCTIONS[call.name](**call.args)


def ollama_chat(url: str, wrap: Wrap, stream: bool) -> None:
    reply = wrap(client_of("ollama", url)).chat("m", MESSAGES, tools=CHAT_TOOLS, stream=stream)
    for call in [call for chunk in (reply if stream else [reply]) for call in chunk.message.tool_calls or []]:
        FUNCTIONS[call.function.name](**call.function.arguments)


@functools.cache
def _http_clients(wrap: Wrap) -> dict[str, Any]:
    return {"http_client": wrap(httpx2.Client()), "http_async_client": wrap(httpx2.AsyncClient())}


def langchain_openai(url: str, wrap: Wrap, stream: bool) -> None:
    model = ChatOpenAI(model="m", base_url=f"{url}/v1", streaming=stream, **_http_clients(wrap))
    create_agent(model, [pay, look_up]).invoke({"messages": MESSAGES})


async def langchain_anthropic(url: str, wrap: Wrap, stream: bool) -> None:
    model = ChatAnthropic(model="m", base_url=url, streaming=stream, **_http_clients(wrap))
    await create_agent(model, [pay, look_up]).ainvoke({"messages": MESSAGES})


def langgraph(url: str, wrap: Wrap, stream: bool) -> None:
    model = ChatOpenAI(model="m", base_url=f"{url}/v1", use_responses_api=True, **_http_clients(wrap))
    bound, graph = model.bind_tools([pay, look_up]), StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([pay, look_up]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    list(graph.compile().stream({"messages": MESSAGES}, stream_mode="messages" if stream else "values"))


async def _agent(model_class: Any, url: str, wrap: Wrap, stream: bool) -> None:
    model = model_class("m", wrap(client_of("openai", url, True)))
    agent = agents.Agent("payer", model=model, tools=[agents.function_tool(pay), agents.function_tool(look_up)])
    if stream:
        async for _ in agents.Runner.run_streamed(agent, "Pay Ada.", max_turns=2).stream_events():
            pass
    else:
        await agents.Runner.run(agent, "Pay Ada.", max_turns=2)


def _awaited(program: Callable[..., Any], *first: object) -> Callable[[str, Wrap, bool], None]:
    return lambda *arguments: asyncio.run(program(*first, *arguments))


PROGRAMS: dict[str, tuple[str, Callable[[str, Wrap, bool], None]]] = {
    "openai, chat": ("openai-chat", openai_chat),
    "openai, responses": ("openai-responses", _awaited(openai_responses)),
    "anthropic": ("anthropic", anthropic_messages),
    "google-genai, automatic calls": ("gemini", google_automatic_calls),
    "google-genai, async": ("gemini", _awaited(google_async)),
    "ollama": ("ollama", ollama_chat),
    "langchain, openai": ("openai-chat", langchain_openai),
    "langchain, anthropic": ("anthropic", _awaited(langchain_anthropic)),
    "langgraph": ("openai-responses", langgraph),
    "openai-agents, responses": ("openai-responses", _awaited(_agent, agents.OpenAIResponsesModel)),
    "openai-agents, chat": ("openai-chat", _awaited(_agent, agents.OpenAIChatCompletionsModel)),
}
"""Each program with its API."""
