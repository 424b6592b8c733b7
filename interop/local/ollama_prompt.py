"""What of a tool reaches the prompt that Ollama gives to the model."""

import json
from collections.abc import Iterator
from typing import Any

import servers

LIMITS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("pattern", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "dependentRequired"),
}
STRING_FORMATS = {"date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"}
CONDITIONS = {"not", "if", "contains", "prefixItems", "patternProperties", "dependentSchemas"}
APPLICATORS = CONDITIONS | {"items", "additionalProperties", "propertyNames", "anyOf", "oneOf", "allOf", "then", "else"}
# Zod writes this bound on every integer, and callpact leaves it out.
SAFE_INTEGER = 2**53 - 1


def walk(schema: Any, root: Any, seen: set[str]) -> Iterator[dict[str, Any]]:
    """Every schema that `schema` holds or refers to, itself included."""
    if not isinstance(schema, dict):
        return
    yield schema
    if (reference := schema.get("$ref")) and reference not in seen:
        seen.add(reference)
        target = root
        for step in reference.split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step]
        yield from walk(target, root, seen)
    for keyword, value in schema.items():
        if keyword in ("properties", "patternProperties", "dependentSchemas"):
            parts = list((value or {}).values())
        else:
            parts = (value if isinstance(value, list) else [value]) if keyword in APPLICATORS else []
        for part in parts:
            yield from walk(part, root, seen)


def plain(value: Any) -> str:
    """`value` as text, the same whether it stands as a keyword, in a description or in JSON text inside one."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.translate(dict.fromkeys(map(ord, '\\" ')))


def expected(schema: dict[str, Any]) -> Iterator[str]:
    """The texts that show that the constraints of `schema` arrived."""
    for keyword, value in schema.items():
        if keyword in LIMITS and value not in (SAFE_INTEGER, -SAFE_INTEGER):
            if value or keyword.endswith("imum") or keyword.startswith("max"):
                yield f"{keyword}:{plain(value)}"
        elif keyword == "format" and value in STRING_FORMATS:
            yield f"format:{value}"
        elif keyword in CONDITIONS:
            yield f"{keyword}:"
        elif keyword == "additionalProperties" and isinstance(value, dict) and isinstance(value.get("type"), str):
            yield value["type"]
        elif keyword in ("enum", "const"):
            yield from map(plain, value if keyword == "enum" else [value])
        elif keyword == "properties":
            yield from (plain(key) for key, it in value.items() if it is not False and key.isidentifier())


def verdict(tools: list[dict[str, Any]], declarations: list[dict[str, Any]]) -> str:
    body = {"messages": [{"role": "user", "content": "x"}], "tools": declarations, "_debug_render_only": True}
    status, answer = servers.post("ollama", "/api/chat", body | {"stream": False})
    if status != 200:
        return f"refused: {answer}"
    lines = json.loads(answer)["_debug_info"]["rendered_template"].split("\n")
    shown = [json.loads(line)["function"] for line in lines if line.startswith('{"type":"function"')]
    for tool, function in zip(tools, shown, strict=True):
        parameters = function["parameters"]
        for part in walk(parameters, parameters, set()):
            if {} in (part.get("properties") or {}).values():
                return f"empty: {tool['name']} has a parameter that is shown as {{}}"
        text = plain(function)
        for part in walk(tool["original"], tool["original"], set()):
            for wanted in expected(part):
                if wanted not in text:
                    return f"lost: {tool['name']} does not show {wanted}"
        # Ollama must also keep each `required` and each description of the form, at whatever depth.
        # The values of a map are there only for the grammar of an output format, and are said in words above.
        form = json.loads(json.dumps(tool["schema"]), object_hook=lambda it: it | {"additionalProperties": {}})
        for part in walk(form, form, set()):
            for keyword in ("required", "description"):
                if part.get(keyword) and plain(part[keyword]) not in text:
                    return f"lost: {tool['name']} does not show {keyword} {part[keyword]}"
    return "ok"
