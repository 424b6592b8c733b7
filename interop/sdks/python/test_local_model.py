"""`ask` with a real model on the real llama-server. `.ci/local-models` runs this."""

import os
from typing import Literal

import openai
import pytest
from pydantic import BaseModel, Field

import callpact

pytestmark = pytest.mark.skipif(
    "CALLPACT_TEST_LLAMA_CPP" not in os.environ, reason="CALLPACT_TEST_LLAMA_CPP is not set"
)


class Person(BaseModel):
    name: str = Field(max_length=20)
    age: int = Field(ge=0, le=120)
    role: Literal["engineer", "doctor"]


def test_ask_gets_a_valid_value_whole_and_streamed() -> None:
    client = openai.OpenAI(base_url=f"{os.environ['CALLPACT_TEST_LLAMA_CPP']}/v1")
    prompt = "Ada is an engineer, and is 36 years old. Give her name, age and role as JSON."
    options = {"model": os.environ["CALLPACT_TEST_MODEL"], "target": "llama-cpp", "temperature": 0, "max_tokens": 80}
    ada = Person(name="Ada", age=36, role="engineer")
    assert callpact.ask(client, Person, prompt, **options) == ada
    stream = callpact.ask_stream(client, Person, prompt, **options)
    assert len(list(stream)) > 2
    assert stream.value() == ada
