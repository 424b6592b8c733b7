#!/usr/bin/env python3
"""Asks llama.cpp, Ollama, llguidance and xgrammar what they make of tools. It shares no code with callpact.

Standard input holds a JSON array of questions, each with an `engine` and the `tools` of one request.
A tool has its `name`, `description` and `schema` as sent, its `original` schema, and `valid` and `invalid` values.
Standard output gets one verdict for each: `ok`, or a word for the fault, then a colon and its details.
"""

import functools
import json
import os
import sys
from collections.abc import Callable
from typing import Any
from unittest.mock import MagicMock

import jsonschema
import llama_grammar
import llguidance
import ollama_prompt
import servers
import tvm_ffi  # noqa: F401 (It must find torch missing, before the stand-in below.)

# xgrammar imports these for its tensors and tokenizers. Compiling and matching text use neither, and they are huge.
sys.modules["torch"] = sys.modules["transformers"] = MagicMock()
import xgrammar  # noqa: E402

Tool = dict[str, Any]
# Whether a grammar lets a model write this JSON text as a tool's arguments.
Matcher = Callable[[Tool, str], bool]


class Fault(Exception):
    """A verdict other than `ok`."""


def declarations(tools: list[Tool]) -> list[dict[str, Any]]:
    functions = [{"name": it["name"], "description": it["description"], "parameters": it["schema"]} for it in tools]
    return [{"type": "function", "function": function} for function in functions]


def ask_llama(path: str, body: dict[str, Any]) -> Any:
    status, answer = servers.post("llama-cpp", path, body)
    if status != 200:
        raise Fault(f"refused: {answer}")
    return json.loads(answer)


def llama_accepts(grammar: str, text: str) -> bool:
    accepted = llama_grammar.accepts(grammar, text) if grammar else None
    if accepted is None:
        raise Fault("no grammar: the server's grammar cannot be parsed")
    return accepted


def llama_tools(tools: list[Tool]) -> Matcher:
    body = {"messages": [{"role": "user", "content": "x"}], "tools": declarations(tools), "max_tokens": 1}
    grammar = ask_llama("/v1/chat/completions", body)["__verbose"]["generation_settings"]["grammar"]
    call = '<tool_call>\n{{"name": "{}", "arguments": {}}}\n</tool_call>'
    return lambda tool, text: llama_accepts(grammar, call.format(tool["name"], text))


def llama_output(tool: Tool) -> Callable[[str], bool]:
    # Ollama holds an older llama.cpp, which refuses more. It hides its grammar, so values are tried on the newer.
    # It is asked only about forms, since it drops the connection on some schemas as they are published.
    if tool["schema"] != tool["original"]:
        body = {"messages": [{"role": "user", "content": "x"}], "format": tool["schema"], "stream": False}
        status, text = servers.post("ollama", "/api/chat", body | {"options": {"num_predict": 1}})
        if status != 200:
            raise Fault(f"refused: {text}")
    answer = ask_llama("/completion", {"prompt": "x", "n_predict": 0, "json_schema": tool["schema"]})
    return functools.partial(llama_accepts, answer["generation_settings"]["grammar"])


def llguidance_grammar(tool: Tool) -> Callable[[str], bool]:
    tokenizer = llguidance.LLTokenizer("byte")
    matcher = llguidance.LLMatcher(
        tokenizer, llguidance.LLMatcher.grammar_from_json_schema(tool["schema"]), log_level=0
    )
    if matcher.is_error():
        raise Fault(f"refused: {matcher.get_error()}")

    def accepts(text: str) -> bool:
        copy = matcher.deep_copy()
        return copy.consume_tokens(tokenizer.tokenize_str(text)) and copy.is_accepting()

    return accepts


def xgrammar_grammar(tool: Tool) -> Callable[[str], bool]:
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1, cache_enabled=False)
    try:
        grammar = compiler.compile_json_schema(json.dumps(tool["schema"]))
    except RuntimeError as error:
        raise Fault(f"refused: {error}") from error

    def accepts(text: str) -> bool:
        matcher = xgrammar.GrammarMatcher(grammar, terminate_without_stop_token=True)
        return matcher.accept_string(text) and matcher.is_terminated()

    return accepts


def one_for_each(compile_tool: Callable[[Tool], Callable[[str], bool]], tools: list[Tool]) -> Matcher:
    grammars = {tool["name"]: compile_tool(tool) for tool in tools}
    return lambda tool, text: grammars[tool["name"]](text)


def one_for_all(compile_tool: Callable[[Tool], Callable[[str], bool]], tools: list[Tool]) -> Matcher:
    """One schema for a call of any of the tools, with their definitions pooled, as under vLLM's `required`."""
    if len(tools) == 1:
        return one_for_each(compile_tool, tools)
    calls, definitions = [], {}
    for tool in tools:
        parameters = dict(tool["schema"])
        for name, definition in parameters.pop("$defs", {}).items():
            if definitions.setdefault(name, definition) != definition:
                raise Fault(f"refused: two tools define {name} differently")
        properties = {"name": {"type": "string", "enum": [tool["name"]]}, "parameters": parameters}
        calls.append({"type": "object", "properties": properties, "required": list(properties)})
    accepts = compile_tool({"schema": {"anyOf": calls, "$defs": definitions}})
    return lambda tool, text: accepts(f'{{"name": "{tool["name"]}", "parameters": {text}}}')


GRAMMARS: dict[str, Callable[[list[Tool]], Matcher]] = {
    "llama.cpp": llama_tools,
    "llama.cpp output": functools.partial(one_for_each, llama_output),
    "llguidance": functools.partial(one_for_all, llguidance_grammar),
    "xgrammar": functools.partial(one_for_all, xgrammar_grammar),
}


def in_order(value: Any, schema: Any, root: Any, required_first: bool) -> Any:
    """`value` with its keys in the one order that a grammar allows."""
    if not isinstance(schema, dict) or not isinstance(value, dict | list):
        return value
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step]
        return in_order(value, target, root, required_first)
    validator = jsonschema.Draft202012Validator(root)
    for branch in [] if "properties" in schema else schema.get("anyOf", schema.get("oneOf", [])):
        if validator.evolve(schema=branch).is_valid(value):
            return in_order(value, branch, root, required_first)
    if isinstance(value, list):
        return [in_order(item, schema.get("items"), root, required_first) for item in value]
    properties = schema.get("properties", {})
    declared = [key for key in properties if key in value]
    if required_first:
        declared.sort(key=lambda key: key not in schema.get("required", []))
    keys = declared + [key for key in value if key not in properties]
    rest = schema.get("additionalProperties")
    return {key: in_order(value[key], properties.get(key, rest), root, required_first) for key in keys}


def verdict(engine: str, tools: list[Tool]) -> str:
    if engine == "ollama":
        return ollama_prompt.verdict(tools, declarations(tools))
    try:
        accepts = GRAMMARS[engine](tools)
        # A grammar that works takes no array in place of the arguments.
        if accepts(tools[0], "[]"):
            return "lets through: []"
        for tool in tools:
            for key, wanted, fault in [("valid", True, "blocks"), ("invalid", False, "lets through")]:
                for value in tool[key]:
                    ordered = in_order(value, tool["schema"], tool["schema"], engine.startswith("llama.cpp"))
                    text = json.dumps(ordered, ensure_ascii=False)
                    if accepts(tool, text) != wanted:
                        return f"{fault}: {tool['name']} {text}"
    except Fault as fault:
        return str(fault)
    return "ok"


if __name__ == "__main__":
    # The engines write at length to standard error about each fault. Only Python's own errors go there.
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    json.dump([verdict(**question) for question in json.load(sys.stdin.buffer)], sys.stdout)
