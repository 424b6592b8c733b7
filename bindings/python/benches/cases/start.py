"""A new process, from its start to its end."""

import subprocess
import sys
from collections.abc import Iterator

from race import Case


def run(code: str) -> int:
    return subprocess.run([sys.executable, "-c", code], check=True).returncode


def cases() -> Iterator[Case]:
    schema = {"type": "object", "required": ["a"]}
    model = "import pydantic; model = pydantic.create_model('M', a=int)"
    programs = {
        "import": {"callpact": "import callpact", "jsonschema-rs": "import jsonschema_rs", "Python alone": "pass"},
        "import and one dict": {
            "callpact": f"import callpact; assert callpact.validate({schema}, dict(a=1))",
            "jsonschema-rs": f"import jsonschema_rs; assert jsonschema_rs.is_valid({schema}, dict(a=1))",
        },
        "import and one model": {
            "callpact": f"""{model}; import callpact; assert callpact.parse(model, '{{"a": 1}}')""",
            "Pydantic": f"""{model}; model.model_validate_json('{{"a": 1}}')""",
        },
    }
    for name, codes in programs.items():
        yield Case("start", name, {entrant: f"run({code!r})" for entrant, code in codes.items()}, {"run": run})
