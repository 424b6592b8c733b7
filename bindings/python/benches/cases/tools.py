"""Toolsets and contracts, beside the same work by hand."""

import json
from collections.abc import Iterator
from typing import Any

import jsonschema_rs
from openai.types.chat import ChatCompletion
from race import Case
from samples import MODELS, as_text, real_calls, real_data

import callpact


def chat_reply(calls: list[tuple[str, Any]]) -> dict[str, Any]:
    listed = [
        {"id": f"call_{at}", "type": "function", "function": {"name": name, "arguments": as_text(value)}}
        for at, (name, value) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": None, "tool_calls": listed}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1_760_000_000,
        "model": "m",
        "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}],
        "usage": {"prompt_tokens": 120, "completion_tokens": 30, "total_tokens": 150},
    }


def messages_reply(name: str, value: object) -> dict[str, Any]:
    use = {"type": "tool_use", "id": "toolu_1", "name": name, "input": value}
    content = [{"type": "text", "text": "I will look that up."}, use]
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": "tool_use"}


READ = "[call.result.value for call in tools.read(reply).calls]"
CHAT = "[models[it['function']['name']].model_validate_json(it['function']['arguments']) for it in {}]"
CHAT_CALLS = "['choices'][0]['message']['tool_calls']"
BY_HAND = {
    "a Chat dict": CHAT.format(f"reply{CHAT_CALLS}"),
    "Chat text": CHAT.format(f"json.loads(reply){CHAT_CALLS}"),
    "an SDK's object": "[models[it.function.name].model_validate_json(it.function.arguments)"
    " for it in reply.choices[0].message.tool_calls]",
    "a Messages dict": "[models[it['name']].model_validate(it['input'])"
    " for it in reply['content'] if it['type'] == 'tool_use']",
}


def cases() -> Iterator[Case]:
    for name in ("two fields", "50 rows"):
        model, value = MODELS[name]
        names = {"json": json, "models": {"save": model}, "tools": callpact.Toolset({"save": model})}
        chat = chat_reply([("save", value)])
        replies = [chat, as_text(chat), ChatCompletion.model_validate(chat), messages_reply("save", value)]
        for (form, by_hand), reply in zip(BY_HAND.items(), replies, strict=True):
            entrants = {"callpact": READ, "by hand": by_hand}
            yield Case("toolset.read", f"{form}, {name}", entrants, names | {"reply": reply})

        names |= {"model": model, "text": as_text(value), "wire": callpact.wire(model, "openai-strict")}
        names["contract"] = callpact.Contract({"contract": "save", "versions": {1: {}}}, schemas={1: model})
        for group, code in [
            ("toolset.parse", "tools.parse('save', text)"),
            ("wire.parse", "wire.parse(text)"),
            ("contract.parse", "contract.parse(text)"),
        ]:
            yield Case(group, name, {"callpact": code, "Pydantic": "model.model_validate_json(text)"}, names)

    if calls := [it for it in real_calls(30) if callpact.parse(it[0], as_text(it[1])) == callpact.Accepted(it[1])]:
        schemas = {f"tool_{at}": schema for at, (schema, _) in enumerate(calls)}
        names = {
            "json": json,
            "tools": callpact.Toolset(schemas),
            "checks": {name: jsonschema_rs.validator_for(schema) for name, schema in schemas.items()},
            "replies": [chat_reply([(name, value)]) for name, (_, value) in zip(schemas, calls, strict=True)],
        }
        by_hand = (
            f"[[value for it in reply{CHAT_CALLS} if checks[it['function']['name']]"
            ".is_valid(value := json.loads(it['function']['arguments']))] for reply in replies]"
        )
        entrants = {"callpact": f"[{READ} for reply in replies]", "by hand": by_hand}
        yield Case("toolset.read", f"{len(calls)} real calls", entrants, names)

    if file := real_data("real/tools/github.json"):
        listed = json.loads(file.read_bytes())["tools"]
        entrants = {
            "callpact": "callpact.Toolset.from_list(listed).names",
            "jsonschema-rs": "[rs.validator_for(it['inputSchema']) for it in listed]",
        }
        names = {"callpact": callpact, "rs": jsonschema_rs, "listed": listed}
        yield Case("Toolset", f"building {len(listed)} real tools", entrants, names, result=len)
