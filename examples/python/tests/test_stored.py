"""What an earlier release pickled opens whole. store.py made the file."""

import copy
import dataclasses
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose, assert_equal
from store import values

STORED = pickle.loads((Path(__file__).parent / "stored/2c1de5c.pickle").read_bytes())


def assert_holds(found: Any, stored: Any) -> None:
    """Today's objects may have more fields."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            if name in ("computed loss", "factor"):
                assert_allclose(found[name], value, rtol=1e-11, atol=1e-14)
            else:
                assert_holds(found[name], value)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert_equal(found, stored)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_object_has_all_its_values(name: str) -> None:
    thing = pickle.loads(STORED[name][0])
    assert_holds(values(thing), STORED[name][1])
    assert repr(copy.deepcopy(thing)) == repr(thing)


def test_a_stored_result_has_the_newer_fields_too() -> None:
    for result in [*pickle.loads(STORED["solvers"][0]), pickle.loads(STORED["census"][0])]:
        assert list(vars(result)) == [field.name for field in dataclasses.fields(result)]
        assert dataclasses.replace(result) == result


def test_a_stored_census_is_continued() -> None:
    landscape, begun = popgrad.Landscape(np.eye(8)), pickle.loads(STORED["census"][0])
    merged = popgrad.merge(landscape, begun, popgrad.census(landscape, seed=5, first_run=30, runs=30))
    whole = popgrad.census(landscape, seed=5, runs=60)
    assert begun.spurious > 0
    assert [(each.count, each.kind, each.run) for each in merged.classes] == [
        (each.count, each.kind, each.run) for each in whole.classes
    ]
