"""What the assignment functions accept, and how they refuse the rest."""

import copy
import doctest
import importlib
import pkgutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import framework.postprocess
from framework.postprocess import OnlineAssigner, assign, equalize, marginals, soft_equalize

SCORES = np.log([[0.6, 0.4], [0.7, 0.3], [0.9, 0.1], [0.55, 0.45]])
FRAME = pd.DataFrame(SCORES, columns=["cat", "dog"], index=[9, 4, 7, 1])
FUNCTIONS = [assign, equalize, marginals, soft_equalize]


@pytest.mark.parametrize(
    "groups",
    [
        ["a", "b", "a", "b"],
        [1, "1", 1, "1"],
        [("a", 1), ("a", 2)] * 2,
        [frozenset("a"), 2.5] * 2,
        np.array([7, -1] * 2),
        np.array(["a", "b"] * 2),
        np.array(["2020-01-01", "2021-01-01"] * 2, "datetime64[ns]"),
        pd.Series(["a", "b"] * 2, index=FRAME.index),
        pd.Categorical(["a", "b"] * 2, categories=["unused", "b", "a"]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)] * 2),
        pd.DataFrame({"site": ["a"] * 4, "day": [1, 2] * 2}),
    ],
)
def test_any_hashable_labels_form_groups(groups):
    assert assign(FRAME, groups).tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("capacity", "expected"),
    [
        (None, [0, 0, 0, 0]),
        ([0, np.inf], [1, 1, 1, 1]),
        ({"a": None, "b": [1, 1]}, [0, 0, 0, 1]),
        (pd.Series({"cat": 0, "dog": 2}), [1, 1, 1, 1]),
        (pd.DataFrame({"cat": [0, 2], "dog": [2, 0]}, index=["b", "a"]), [0, 1, 0, 1]),
    ],
)
def test_each_form_of_capacity(capacity, expected):
    assert assign(FRAME, list("abab"), capacity).tolist() == expected


def test_the_scores_decide_between_equal_remainders():
    assert equalize(np.log([[0.1, 0.1, 0.8], [0.1, 0.3, 0.6]])).tolist() == [2, 1]
    assert equalize(SCORES, proportions=[0.36, 0.64]).tolist() == [1, 1, 0, 1]


def test_proportions_may_differ_by_group():
    assert equalize(SCORES, list("abab"), {"a": [0, 1], "b": [1, 1]}).tolist() == [1, 0, 1, 1]


def test_a_pin_overrules_the_scores():
    assert assign([[0, -np.inf], [-3, -1]], pinned=[1, -1]).tolist() == [1, 0]


def test_relaxed_capacities_still_meet_the_proportions():
    assert assign(SCORES, list("aaab"), proportions=[1, 3], overflow="relax").tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, int])
def test_inputs_are_left_alone_and_ties_repeat(function, dtype):
    scores = np.random.default_rng(0).integers(-3, 0, size=(900, 3)).astype(dtype)
    scores.flags.writeable = False
    options = {"capacity": 300} if function in (assign, marginals) else {}
    np.testing.assert_array_equal(function(scores, **options), function(scores, **options))


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("empty", [[], np.empty((0, 3)), FRAME.iloc[:0]])
def test_empty_input_gives_empty_output(function, empty):
    assert len(function(empty, [])) == 0


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("scores", "groups", "message"),
    [
        ([[-1, -1], [-1, np.nan]], None, "nan in row 1, class 1"),
        ([[-1, np.inf]], None, "inf in row 0"),
        ([[-1, -1], [-np.inf, -np.inf]], None, "every class in row 1"),
        (np.exp(SCORES).round(1), None, "to_log_probs"),
        ([-1, -2], None, r"must be \(rows, classes\)"),
        (FRAME.assign(id="x"), None, "Drop id and text columns"),
        (SCORES, ["a"] * 3, "3 labels, but there are 4 rows"),
        (SCORES, "subj", "one label per row"),
        (SCORES, ["a", "b", None, "b"], "Row 2 has no group"),
        (SCORES, ["a", pd.NA, "a", "b"], "Row 1 has no group"),
        (SCORES, np.array([1, 1, 2, np.nan]), "Row 3 has no group"),
        (SCORES, pd.Series(["a", None, "a", "b"]), "Row 1 has no group"),
        (SCORES, [("a", 1), ("a", np.nan)] * 2, "Row 1 has no group"),
        (FRAME, pd.Series(list("abab"), index=[1, 4, 7, 9]), "another order"),
    ],
)
def test_bad_rows_are_named(function, scores, groups, message):
    with pytest.raises(ValueError, match=message):
        function(scores, groups)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": list("abbb")}, "Group 'b' has 3 rows, but capacity=1 over 2 classes leaves room for 2"),
        ({"capacity": 1.5}, "whole numbers"),
        ({"capacity": -1}, "whole numbers"),
        ({"capacity": [1, 1, 1]}, "there are 2 classes"),
        ({"capacity": {"a": 1}}, "no entry for group 'b'"),
        ({"capacity": pd.Series({"a": 1, "b": 2})}, "series of groups"),
        ({"proportions": pd.Series({"dog": 3, "cat": 1})}, "not the order of the columns"),
        ({"proportions": [0, 0]}, "not all 0"),
        ({"proportions": [3, 1]}, r"No labelling meets the proportions for classes \[0\]"),
        ({"pinned": [0, -1, 0, -1]}, "Group 'a' has 2 rows pinned to class 0"),
        ({"pinned": [0, 0, -1, -1], "proportions": [1, 3]}, "2 rows are pinned to class 0"),
        ({"pinned": [0, 2, -1, -1]}, "2 in row 1"),
        ({"pinned": [0]}, "there are 4 rows"),
        ({"overflow": "ignore"}, "relax"),
    ],
)
def test_bad_constraints_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        assign(FRAME, **{"groups": list("abab"), **options})


def test_forbidden_cells_that_leave_no_labelling_name_the_row():
    with pytest.raises(ValueError, match="Group 7 has no class left for row 2"):
        assign([[-1, -1], [-1, -np.inf], [-2, -np.inf]], [3, 7, 7], pinned=[0, 0, -1])


def test_a_large_impossible_quota_is_refused():
    scores = np.random.default_rng(0).normal(size=(30_000, 3))
    scores[1000:, 2] = -np.inf
    with pytest.raises(ValueError, match="class 2 needs 10000 rows, but only 1000 allow it"):
        equalize(scores)


def test_a_tolerance_given_as_a_share_is_refused():
    with pytest.raises(ValueError, match="whole number of rows"):
        equalize(SCORES, tolerance=0.05)


def test_quotas_take_memory_in_proportion_to_the_input():
    scores = np.random.default_rng(0).normal(size=(50_000, 10)) + np.arange(10) / 5
    tracemalloc.start()
    labels = equalize(scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (np.bincount(labels) == 5000).all()
    assert peak < 6 * scores.nbytes


def test_an_online_overflow_is_answered_and_counted():
    assigner = OnlineAssigner()
    assert [assigner.step("a", row) for row in SCORES] == [0, 0, 0, 1]
    assert assigner.overflows == {"a": 2}


@pytest.mark.parametrize(
    ("group", "row", "message"),
    [
        ("a", [-1, np.nan], "group 'a' has nan"),
        ("a", [0.3, 0.7], "holds probabilities"),
        ("a", [-1, -1, -1], "one row of 2"),
        ("a", FRAME.iloc[0, ::-1], "must list its classes"),
        (np.nan, [-1, -1], "Give it a label"),
    ],
)
def test_a_refused_online_row_changes_nothing(group, row, message):
    assigner = OnlineAssigner()
    assigner.step("a", FRAME.iloc[0])
    before = copy.deepcopy(assigner)
    with pytest.raises(ValueError, match=message):
        assigner.step(group, row)
    assert assigner.state_dict() == before.state_dict()


def test_online_state_needs_the_capacity_that_it_was_saved_with():
    assigner = OnlineAssigner({"a": 2})
    assigner.step("a", SCORES[0])
    with pytest.raises(ValueError, match="another capacity"):
        OnlineAssigner().load_state_dict(assigner.state_dict())


def test_the_docstrings_examples_hold():
    names = [module.name for module in pkgutil.iter_modules(framework.postprocess.__path__)]
    results = [doctest.testmod(importlib.import_module(f"framework.postprocess.{name}")) for name in names]
    assert sum(result.attempted for result in results) >= 6
    assert not any(result.failed for result in results)


def test_importing_it_loads_no_heavy_package():
    heavy = "{'torch', 'lightning', 'hydra', 'pandas', 'sklearn', 'scipy.stats'}"
    code = f"import sys, framework.postprocess; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
