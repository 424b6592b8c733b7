"""Requests to the servers that `.ci/local-models` has started."""

import json
import os
import urllib.error
import urllib.request
from typing import Any

VARIABLES = {"llama-cpp": "CALLPACT_TEST_LLAMA_CPP", "ollama": "CALLPACT_TEST_OLLAMA"}
# The servers are on loopback, so no proxy applies.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def post(server: str, path: str, body: dict[str, Any]) -> tuple[int, str]:
    """The status and the text of the answer."""
    sent = json.dumps({"model": os.environ["CALLPACT_TEST_MODEL"], **body}).encode()
    request = urllib.request.Request(os.environ[VARIABLES[server]] + path, sent, {"content-type": "application/json"})
    try:
        with OPENER.open(request, timeout=600) as response:
            return response.status, response.read().decode(errors="replace")
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode(errors="replace")
