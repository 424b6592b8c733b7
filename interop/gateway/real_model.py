"""How many tasks end in a valid call of the right tool with a real model, direct and through the gateway.

    .ci/local-models serve python interop/gateway/real_model.py target/release/callpact ollama

The official OpenAI SDK sends the same request both ways, at temperature 0, and the `jsonschema` package judges each
call. The tasks in tasks.jsonl are model-written and model-labelled, and were fixed before any was run. The exit status
is 1 if an invalid call got through the gateway.
"""

import argparse
import json
import os
import re
import sys
import time
import urllib.request
from collections import Counter
from enum import Enum
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import openai
from processes import gateway

HERE = Path(__file__).parent
SERVERS = {"llama-cpp": "CALLPACT_TEST_LLAMA_CPP", "ollama": "CALLPACT_TEST_OLLAMA"}
TOOLS = {tool["name"]: tool for tool in json.loads((HERE / "tools.json").read_text())}
MAX_TOKENS = 64
# So small a model calls a tool only once it has seen a call. Every request starts alike, so the server reads this once.
EXAMPLE_CALL = {"name": "get_weather", "arguments": '{"city": "Paris"}'}
EXAMPLE: list[Any] = [
    {"role": "user", "content": "How is the weather in Paris?"},
    {"role": "assistant", "content": "", "tool_calls": [{"id": "c1", "type": "function", "function": EXAMPLE_CALL}]},
    {"role": "tool", "tool_call_id": "c1", "content": "Sunny."},
]


class Outcome(Enum):
    RIGHT = "valid call, right tool, expected arguments"
    OTHER_ARGUMENTS = "valid call, right tool, other arguments"
    WRONG_TOOL = "valid call, wrong tool"
    INVALID = "invalid call handed to the client"
    NO_CALL = "no call"
    ERROR = "error"


def is_valid(name: str, arguments: str) -> bool:
    try:
        jsonschema.validate(json.loads(arguments), TOOLS[name]["parameters"])
    except (KeyError, ValueError, jsonschema.ValidationError):
        return False
    return True


def judge(task: dict[str, Any], calls: list[tuple[str, str]]) -> Outcome:
    if not calls:
        return Outcome.NO_CALL
    if not all(is_valid(*call) for call in calls):
        return Outcome.INVALID
    if any(name != task["tool"] for name, _ in calls):
        return Outcome.WRONG_TOOL
    expected = json.loads(json.dumps(task["arguments"]).lower())
    is_expected = [json.loads(arguments.lower()) for _, arguments in calls] == [expected]
    return Outcome.RIGHT if is_expected else Outcome.OTHER_ARGUMENTS


def run(url: str, tasks: list[dict[str, Any]]) -> Counter[Outcome]:
    """Tries each task once, and prints what came of it on standard error."""
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
    tools: list[Any] = [{"type": "function", "function": tool} for tool in TOOLS.values()]
    outcomes: Counter[Outcome] = Counter()
    for task in tasks:
        messages: list[Any] = [*EXAMPLE, {"role": "user", "content": task["prompt"]}]
        try:
            reply = client.chat.completions.create(
                model=os.environ["CALLPACT_TEST_MODEL"],
                messages=messages,
                tools=tools,
                temperature=0,
                max_tokens=MAX_TOKENS,
            )
            message = reply.choices[0].message
            functions = [call.function for call in message.tool_calls or [] if call.type == "function"]
            calls = [(function.name, function.arguments) for function in functions]
            outcome, shown = judge(task, calls), calls or message.content
        except openai.APIStatusError as error:
            outcome, shown = Outcome.ERROR, error.message
        outcomes[outcome] += 1
        print(f"{outcome.name:16} {task['prompt']} -> {shown!r:.300}", file=sys.stderr)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("callpact", help="the command")
    parser.add_argument("server", choices=SERVERS)
    parser.add_argument("--tasks", type=int, help="try only the first so many")
    args = parser.parse_args()
    tasks = [json.loads(line) for line in (HERE / "tasks.jsonl").read_text().splitlines()][: args.tasks]
    upstream, options = os.environ[SERVERS[args.server]], ["--for", args.server, "--text-calls"]

    start = time.monotonic()
    direct = run(upstream, tasks)
    middle = time.monotonic()
    with gateway(args.callpact, upstream, *options) as server:
        url = f"http://127.0.0.1:{server.port}"
        through = run(url, tasks)
        metrics = urllib.request.urlopen(f"{url}/metrics").read().decode()
    seconds = middle - start, time.monotonic() - middle

    print(f"{len(tasks)} tasks on {args.server}; the gateway has {' '.join(options)}")
    print(f"{'':44} {'direct':>8} {'gateway':>8}")
    for outcome in Outcome:
        print(f"{outcome.value:44} {direct[outcome]:8} {through[outcome]:8}")
    right = [counts[Outcome.RIGHT] + counts[Outcome.OTHER_ARGUMENTS] for counts in (direct, through)]
    print(f"{'valid call of the right tool, in all':44} {right[0]:8} {right[1]:8}")
    print(f"{'seconds':44} {seconds[0]:8.0f} {seconds[1]:8.0f}")
    print(*re.findall(r"^callpact_(?:calls|retries)_total.*", metrics, re.MULTILINE), sep="\n")
    return 1 if through[Outcome.INVALID] else 0


if __name__ == "__main__":
    sys.exit(main())
