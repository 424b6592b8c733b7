"""Every program in every scenario, whole and streamed. Another module can run them with its own `way` fixture."""

from collections.abc import Callable
from contextlib import suppress

import pytest
from programs import PROGRAMS, RAN, Wrap
from provider import Provider, replies

import callpact

Run = Callable[[str], None]

PAID = ("pay", "Ada", 1500, True)


@pytest.fixture(scope="module")
def way(provider: Provider) -> tuple[str, Wrap]:
    """The URL that programs call, and what they do to their clients."""
    return provider.url, callpact.wrap


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request: pytest.FixtureRequest) -> bool:
    return request.param


@pytest.fixture(params=PROGRAMS)
def run(request: pytest.FixtureRequest, provider: Provider, way: tuple[str, Wrap], stream: bool) -> Run:
    """Runs a program against the replies of a case, after which the model has nothing more to call."""
    api, program = PROGRAMS[request.param]

    def run_case(name: str) -> None:
        RAN.clear()
        provider.play(replies(api, stream, name, "plain text passes"))
        program(*way, stream)

    return run_case


def test_a_sloppy_call_runs_repaired(run: Run) -> None:
    run("a sloppy call runs repaired")
    assert RAN == [PAID]


def test_a_misspelt_key_is_corrected_on_the_second_try(run: Run, provider: Provider) -> None:
    run("a misspelt key is corrected on the second try, and the call runs once")
    assert RAN == [PAID]
    assert "dry_rnu" in str(provider.requests[1])
    assert "dry_rnu" not in str(provider.requests[2:])


def test_a_call_that_is_cut_off_never_runs(run: Run, provider: Provider, stream: bool) -> None:
    # Some programs raise for a reply that stops at its limit, and others end quietly.
    with suppress(Exception):
        run("a call that was cut off at the token limit never runs")
    assert (RAN, bool(provider.requests)) == ([], True)
    if stream:
        with pytest.raises(Exception, match="handed on no call"):
            run("a body that ends inside a call never runs")
        assert RAN == []


def test_a_good_call_beside_a_refused_one_runs_once(run: Run) -> None:
    run("a good call beside a refused one does not run twice")
    assert sorted(RAN) == [("look_up", "Ada"), PAID]


def test_spent_tries_give_one_clear_error(run: Run, provider: Provider) -> None:
    with pytest.raises(Exception, match=r"after 3 tries.*dry_rnu"):
        run("when the tries are spent there is one clear error")
    assert (RAN, len(provider.requests)) == ([], 3)
