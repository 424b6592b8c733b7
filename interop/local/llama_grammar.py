"""llama.cpp's own grammar parser and matcher, from its shared library.

Its server answers with status 200 even when it could not parse a grammar, so only the library can tell.
"""

import ctypes
import functools
import math
import os
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any


class ModelParameters(ctypes.Structure):
    # The defaults are only passed back, so any size that is large enough will do.
    _fields_ = (("bytes", c_int64 * 64),)


class Candidate(ctypes.Structure):
    _fields_ = (("token", c_int32), ("logit", c_float), ("probability", c_float))


class Candidates(ctypes.Structure):
    _fields_ = (("data", POINTER(Candidate)), ("size", c_size_t), ("selected", c_int64), ("sorted", c_bool))


SIGNATURES: dict[str, list[Any]] = {
    "llama_model_default_params": [ModelParameters],
    "llama_model_load_from_file": [c_void_p, c_char_p, ModelParameters],
    "llama_model_get_vocab": [c_void_p, c_void_p],
    "llama_vocab_eos": [c_int32, c_void_p],
    "llama_tokenize": [c_int32, c_void_p, c_char_p, c_int32, POINTER(c_int32), c_int32, c_bool, c_bool],
    "llama_sampler_init_grammar": [c_void_p, c_void_p, c_char_p, c_char_p],
    "llama_sampler_apply": [None, c_void_p, POINTER(Candidates)],
    "llama_sampler_accept": [None, c_void_p, c_int32],
    "llama_sampler_free": [None, c_void_p],
}
NO_LOG = ctypes.CFUNCTYPE(None, c_int32, c_char_p, c_void_p)(lambda level, text, data: None)


@functools.cache
def load() -> tuple[ctypes.CDLL, int]:
    """The library, and the tiny model's vocabulary."""
    cache = Path(os.environ["CALLPACT_LOCAL_MODELS"])
    library = ctypes.CDLL(str(cache / "llama-cpp/lib/libllama.so"))
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    library.llama_log_set(NO_LOG, None)
    library.llama_backend_init()
    model = library.llama_model_load_from_file(bytes(cache / "tiny.gguf"), library.llama_model_default_params())
    assert model, "the tiny model did not load"
    return library, library.llama_model_get_vocab(model)


def accepts(grammar: str, text: str) -> bool | None:
    """Whether a model could write `text` and then stop. None if the grammar cannot be parsed."""
    library, vocabulary = load()
    sampler = library.llama_sampler_init_grammar(vocabulary, grammar.encode(), b"root")
    if not sampler:
        return None
    encoded = text.encode()
    tokens = (c_int32 * len(encoded))()
    count = library.llama_tokenize(vocabulary, encoded, len(encoded), tokens, len(tokens), False, False)
    try:
        for token in [*tokens[:count], library.llama_vocab_eos(vocabulary)]:
            candidate = Candidate(token, 0, 0)
            library.llama_sampler_apply(sampler, Candidates(ctypes.pointer(candidate), 1, -1, False))
            if candidate.logit == -math.inf:
                return False
            library.llama_sampler_accept(sampler, token)
        return True
    finally:
        library.llama_sampler_free(sampler)
