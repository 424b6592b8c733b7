"""Prints what the real model answers on each server and API, as the lines of cases/local/replies.jsonl.

usage: record.py CALLPACT
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import servers

TOOLS = Path(__file__).parents[2] / "cases/local/tools.json"
PATHS = {
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "ollama": "/api/chat",
}
LIMIT_NAMES = {"openai-chat": "max_tokens", "openai-responses": "max_output_tokens", "anthropic": "max_tokens"}
# So small a model needs to be shown one call.
EXAMPLE = '<tool_call>\n{"name": "forecast", "arguments": {"city": "Rome", "days": 2}}\n</tool_call>'
CALL = [
    {"role": "user", "content": "Forecast for Rome, 2 days."},
    {"role": "assistant", "content": EXAMPLE},
    {"role": "user", "content": "Forecast for Oslo, 3 days."},
]
ANSWER = [{"role": "user", "content": "Write as JSON: the city is Oslo, and the number of days is 3."}]
# Each kind of reply, with the most tokens that it may take. Twenty end inside the arguments.
KINDS = {"call": 64, "cut-off call": 20, "answer": 64}
# The other APIs of each server ignore an output format.
TAKE_A_FORMAT = {"llama-cpp": ["openai-chat"], "ollama": ["openai-chat", "openai-responses", "ollama"]}


def wire(server: str, api: str, *options: str) -> Any:
    command = [sys.argv[1], "wire", str(TOOLS), "--for", server, "--api", api, *options]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def request(server: str, api: str, kind: str, stream: bool) -> dict[str, Any]:
    messages = ANSWER if kind == "answer" else CALL
    items = [{"type": "message"} | message for message in messages]
    body = {"stream": stream} | ({"input": items} if api == "openai-responses" else {"messages": messages})
    body |= wire(server, api, "--output-format", "forecast") if kind == "answer" else {"tools": wire(server, api)}
    if api == "ollama":
        return body | {"options": {"temperature": 0, "num_predict": KINDS[kind]}}
    return body | {"temperature": 0, LIMIT_NAMES[api]: KINDS[kind]}


def main() -> None:
    for server in servers.VARIABLES:
        # Replies of one kind follow each other, so that the server reads each prompt once.
        for kind, limit in KINDS.items():
            for api in TAKE_A_FORMAT[server] if kind == "answer" else PATHS:
                for stream in [False, True] if api != "ollama" or server == "ollama" else []:
                    status, body = servers.post(server, PATHS[api], request(server, api, kind, stream))
                    line = {"server": server, "api": api, "kind": kind, "stream": stream, "max_tokens": limit}
                    print(json.dumps(line | {"status": status, "body": body}), flush=True)


if __name__ == "__main__":
    main()
