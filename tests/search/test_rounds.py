"""The search's own logic, on scores whose best candidate is known."""

import time
from collections import Counter
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import ParameterGrid

from photoz.errors import PhotozError
from photoz.search import Journal, Search, compete, draw_candidates
from photoz.search.space import expand

FIELD = [{"x": x} for x in range(27)]


def parabola(candidate, rows):
    return (candidate.get("x", -50) - 17) ** 2 + 1 / rows


def run(score=parabola, field=FIELD, rows=9000, journal=None, **changes):
    return compete(Search.of({"keep_defaults": False} | changes), field, rows, score, journal or Journal())


def test_ranges_include_their_end_and_keep_their_type():
    assert expand("k", {"start": 5, "stop": 455, "step": 50}) == list(range(5, 456, 50))
    assert expand("k", {"start": 0.1, "stop": 0.35, "step": 0.1}) == [0.1, 0.2, 0.3]
    assert {type(value) for value in expand("k", {"start": 1, "stop": 3, "step": 1})} == {int}


@pytest.mark.parametrize(
    "entry",
    [
        [],
        3,
        "rbf",
        None,
        {"start": 1, "stop": 5},
        {"start": 5, "stop": 1, "step": 1},
        {"start": 1, "stop": 5, "step": 0},
    ],
)
def test_a_bad_space_is_named(entry):
    with pytest.raises(PhotozError, match="model.space.k is"):
        expand("k", entry)


def test_every_combination_is_drawn_once_in_a_seeded_order():
    space = {"a": [1, 2, 3], "b": [[8], [8, 4]], "c": [None, "x"]}
    drawn = list(draw_candidates(space, 0))
    assert sorted(map(str, drawn)) == sorted(str(dict(sorted(point.items()))) for point in ParameterGrid(space))
    assert list(islice(draw_candidates(space, 0), 5)) == drawn[:5] != list(draw_candidates(space, 1))[:5]


@pytest.mark.parametrize(
    "changes",
    [
        {"candidates": 0},
        {"candidates": 2.5},
        {"candidates": None},
        {"minutes": -1},
        {"folds": 5},
        {"max_rows": 3},
        {"candidate": 3},
    ],
)
def test_bad_settings_are_named(changes):
    with pytest.raises(PhotozError, match=f"search.{next(iter(changes))}"):
        Search.of(changes)


def test_halving_gives_a_third_of_the_field_three_times_the_rows():
    winner, trials = run()
    assert Counter((trial.round, trial.rows) for trial in trials) == {(1, 1000): 27, (2, 3000): 9, (3, 9000): 3}
    assert (winner.candidate, winner.rows) == (17, 9000)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(["halving", "random"]), st.integers(1, 300), st.integers(30, 10**6))
def test_the_best_candidate_wins_on_all_the_rows(strategy, count, rows):
    winner, trials = run(field=[{"x": x} for x in range(count)], rows=rows, strategy=strategy)
    assert (winner.candidate, winner.rows) == (min(17, count - 1), rows)
    assert min(trial.rows for trial in trials) >= min(rows, 500)


def test_defaults_that_need_many_rows_still_win():
    winner, _ = run(lambda c, rows: 1.0 if c else 5000 / rows, [{}, *FIELD], keep_defaults=True)
    assert winner.candidate == 0


def test_failures_are_recorded_and_fatal_only_if_universal():
    def fragile(candidate, rows):
        return {17: float("nan"), 16: None}.get(candidate["x"], 0) + parabola(candidate, rows)

    winner, trials = run(fragile)
    assert winner.candidate == 18
    assert [(trial.candidate, trial.rmse) for trial in trials if trial.error] == [(16, None), (17, None)]
    with pytest.raises(PhotozError, match="All 27 candidates.*division by zero"):
        run(lambda candidate, rows: 1 / 0)


@pytest.mark.parametrize(("strategy", "counts"), [("random", [12]), ("halving", [4, 3, 3])])
def test_a_time_budget_is_shared_among_the_rounds(monkeypatch, strategy, counts):
    clock = iter(range(0, 10**6, 5))  # every trial takes five seconds
    monkeypatch.setattr(time, "perf_counter", lambda: next(clock))
    _, trials = run(strategy=strategy, minutes=1)
    assert list(Counter(trial.round for trial in trials).values()) == counts


def test_a_journal_serves_only_its_own_key(tmp_path):
    calls = []

    def counted(candidate, rows):
        calls.append(candidate)
        return parabola(candidate, rows)

    first = run(counted, journal=Journal(tmp_path / "j.json", "a"))
    assert run(counted, journal=Journal(tmp_path / "j.json", "a")) == first and len(calls) == 39
    run(counted, journal=Journal(tmp_path / "j.json", "b"))
    assert len(calls) == 78
