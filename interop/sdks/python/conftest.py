"""No request of these tests leaves the machine, and nothing is traced."""

import os
from collections.abc import Iterator

import pytest
from provider import Provider

os.environ.update(
    ANTHROPIC_API_KEY="key",
    FASTMCP_CHECK_FOR_UPDATES="off",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    NO_PROXY="127.0.0.1",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OPENAI_API_KEY="key",
    no_proxy="127.0.0.1",
)


@pytest.fixture(scope="session")
def provider() -> Iterator[Provider]:
    with Provider() as server:
        os.environ.update(OPENAI_BASE_URL=f"{server.url}/v1", ANTHROPIC_BASE_URL=server.url)
        yield server
