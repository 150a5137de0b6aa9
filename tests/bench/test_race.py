"""The runner's rivals compute what Lagwise does, so its ratios compare like with like."""

import itertools

import cases
import contests
import pytest
import timing


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr(timing.Bench, "seconds", lambda *_: 1.0)
    return timing.Bench("cpu", 2, 1)


def test_the_maps_cases_agree_with_their_rivals(bench):
    sizes = ("samples", "points", "side", "order")
    small = (c for c in cases.random_cases(0) if max(c.arguments.get(k, 0) for k in sizes) < 200)
    for case in itertools.islice(small, 40):
        outcome = bench.race(case.contest(bench, **case.arguments | {"rows": 3}))
        assert outcome.rivals and not outcome.wrong, str(case)


@pytest.mark.parametrize(
    ("contest", "sizes"),
    [
        (contests.deconvolution, (300, 20, 2)),
        (contests.templates, (5000, 50, 2)),
        (contests.bank, (30_000, 29_000, 3)),
        (contests.autocorrelation, (5000, (-20, 300))),
        (contests.ragged, (50, 4000, 30, 70)),
        (contests.padding, (20,)),
        (contests.pairs, (5, 3, 200, 20)),
        (contests.network, (4, 20_000, 100, 3)),
    ],
)
def test_other_operations_agree_with_their_rivals(bench, contest, sizes):
    outcome = bench.race(contest(bench, *sizes))
    assert outcome.rivals and not outcome.wrong


def test_a_rival_that_differs_is_named(bench):
    x = bench.noise((9,))
    assert bench.race(timing.Contest((x,), x.copy, [("Other", lambda: -x)])).wrong == ["Other"]
