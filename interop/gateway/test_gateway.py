# ruff: noqa: ANN001, ANN201
"""The official Python SDKs through the gateway, with nothing changed but their base URL.

$CALLPACT is the command. The upstream is a mock that plays cases/exchange.jsonl, or, under `.ci/local-models serve`,
the real llama-server and Ollama.
"""

import json
import os
import subprocess
import threading
from contextlib import ExitStack
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anthropic
import jsonschema
import ollama
import openai
import pytest
from google import genai
from processes import gateway

CASES = [json.loads(line) for line in (Path(__file__).parents[2] / "cases/exchange.jsonl").read_text().splitlines()]
ERRORS = (openai.APIError, anthropic.APIError, genai.errors.APIError, ollama.ResponseError)


def chat(url, request, stream, retries):
    completions = openai.OpenAI(base_url=f"{url}/v1", api_key="key", max_retries=retries).chat.completions
    if stream:
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        for chunk in completions.create(**request, stream=True):
            state.handle_chunk(chunk)
    reply = state.current_completion_snapshot if stream else completions.create(**request)
    calls = [call.function for choice in reply.choices for call in choice.message.tool_calls or []]
    return [(call.name, json.loads(call.arguments)) for call in calls]


def responses(url, request, stream, retries):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="key", max_retries=retries).responses
    if stream:
        items = [it.item for it in api.create(**request, stream=True) if it.type == "response.output_item.done"]
    else:
        items = api.create(**request).output
    return [(item.name, json.loads(item.arguments)) for item in items if item.type == "function_call"]


def messages(url, request, stream, retries):
    api = anthropic.Anthropic(base_url=url, api_key="key", max_retries=retries).messages
    if stream:
        with api.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = api.create(**request)
    return [(block.name, block.input) for block in reply.content if block.type == "tool_use"]


def gemini(url, request, stream, _retries):
    client = genai.Client(api_key="key", vertexai=False, http_options={"base_url": url})
    config = {key: value for key, value in request.items() if key not in ("contents", "generationConfig")}
    arguments = {"model": "m", "contents": request["contents"], "config": config | request.get("generationConfig", {})}
    models = client.models
    replies = models.generate_content_stream(**arguments) if stream else [models.generate_content(**arguments)]
    return [(call.name, call.args) for reply in replies for call in reply.function_calls or []]


def ollama_chat(url, request, stream, _retries):
    reply = ollama.Client(host=url).chat(**request, stream=stream)
    calls = [call.function for part in (reply if stream else [reply]) for call in part.message.tool_calls or []]
    return [(call.name, dict(call.arguments)) for call in calls]


SDKS = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic": messages,
    "gemini": gemini,
    "ollama": ollama_chat,
}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.seen += 1
        response = self.server.script[self.server.seen - 1]
        self.send_response_only(response["status"])
        self.send_header("content-type", response["content_type"])
        self.end_headers()
        self.wfile.write(response["body"].encode())


@pytest.fixture(scope="module")
def mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def gateway_url():
    """Gives the URL of a gateway with an upstream and options, which is started when it is first asked for."""
    with ExitStack() as stack:
        yield cache(
            lambda *args: f"http://127.0.0.1:{stack.enter_context(gateway(os.environ['CALLPACT'], *args)).port}"
        )


def flags(options):
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")


@pytest.mark.parametrize("case", [case for case in CASES if "calls" in case["client"]], ids=lambda case: case["name"])
def test_an_sdk_gets_the_calls_or_raises_its_own_error(case, mock, gateway_url):
    mock.script, mock.seen, expected = case["upstream"], 0, case["client"]
    url = gateway_url(f"http://127.0.0.1:{mock.server_port}", *flags(case.get("options", {})))
    request = {key: value for key, value in case["request"].items() if key != "stream"}
    # An SDK may retry a failure of the upstream. It must not retry a refusal.
    arguments = (url, request, case["stream"], 2 if expected["status"] == 400 else 0)
    if "error" in expected:
        with pytest.raises(ERRORS):
            SDKS[case["api"]](*arguments)
    else:
        assert SDKS[case["api"]](*arguments) == [(call["name"], call["arguments"]) for call in expected["calls"]]
    assert mock.seen == len(case["upstream"])


SERVERS = {"llama-cpp": "CALLPACT_TEST_LLAMA_CPP", "ollama": "CALLPACT_TEST_OLLAMA"}
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
    "required": ["city", "days"],
}
EXAMPLE = '<tool_call>\n{"name": "forecast", "arguments": {"city": "Rome", "days": 2}}\n</tool_call>'
MESSAGES = [
    {"role": "user", "content": "Forecast for Rome, 2 days."},
    {"role": "assistant", "content": EXAMPLE},
    {"role": "user", "content": "Forecast for Oslo, 3 days."},
]
needs_real_servers = pytest.mark.skipif("CALLPACT_TEST_MODEL" not in os.environ, reason="needs .ci/local-models serve")


def real_request(api):
    tool = {"name": "forecast", "description": "Get the weather."}
    chat_tools = [{"type": "function", "function": tool | {"parameters": SCHEMA}}]
    return {"model": os.environ["CALLPACT_TEST_MODEL"]} | {
        "openai-chat": {"messages": MESSAGES, "tools": chat_tools, "temperature": 0, "max_tokens": 64},
        "openai-responses": {
            "input": [{"type": "message"} | message for message in MESSAGES],
            "tools": [{"type": "function", "parameters": SCHEMA} | tool],
            "temperature": 0,
            "max_output_tokens": 64,
        },
        "anthropic": {
            "messages": MESSAGES,
            "tools": [tool | {"input_schema": SCHEMA}],
            "extra_body": {"temperature": 0},
            "max_tokens": 64,
        },
        "ollama": {"messages": MESSAGES, "tools": chat_tools, "options": {"temperature": 0, "num_predict": 64}},
    }[api]


@needs_real_servers
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("server", "api"),
    [
        *((server, api) for server in SERVERS for api in ("openai-chat", "openai-responses", "anthropic")),
        ("ollama",) * 2,
    ],
)
def test_an_sdk_gets_a_valid_call_from_a_real_server(server, api, stream, gateway_url):
    url = gateway_url(os.environ[SERVERS[server]], "--for", server, "--text-calls")
    [(name, arguments)] = SDKS[api](url, real_request(api), stream, 0)
    assert name == "forecast"
    jsonschema.validate(arguments, SCHEMA)


@needs_real_servers
@pytest.mark.parametrize("server", SERVERS)
def test_curl_gets_a_valid_call_from_a_real_server(server, gateway_url):
    url = gateway_url(os.environ[SERVERS[server]], "--for", server, "--text-calls")
    command = ["curl", "-sSf", f"{url}/v1/chat/completions", "--json", json.dumps(real_request("openai-chat"))]
    reply = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    [call] = reply["choices"][0]["message"]["tool_calls"]
    jsonschema.validate(json.loads(call["function"]["arguments"]), SCHEMA)
