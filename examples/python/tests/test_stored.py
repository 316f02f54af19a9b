"""What an earlier release pickled opens whole. store.py made the files."""

import copy
import dataclasses
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose, assert_equal
from store import objects, values

STORED = {
    release: pickle.loads((Path(__file__).parent / f"stored/{release}.pickle").read_bytes())
    for release in ["2c1de5c", "5f5b5f5"]
}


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


@pytest.mark.parametrize(("release", "name"), [(release, name) for release in STORED for name in STORED[release]])
def test_a_stored_object_has_all_its_values(release: str, name: str) -> None:
    pickled, stored = STORED[release][name]
    thing = pickle.loads(pickled)
    assert_holds(values(thing), stored)
    assert repr(copy.deepcopy(thing)) == repr(thing)


@pytest.mark.parametrize("release", STORED)
def test_a_stored_result_has_the_newer_fields_too(release: str) -> None:
    groups = [pickle.loads(pickled) for pickled, _ in STORED[release].values()]
    things = [thing for group in groups for thing in (group if isinstance(group, list) else [group])]
    records: list[Any] = [thing for thing in things if dataclasses.is_dataclass(thing)]
    assert len(records) > 20
    for record in records:
        assert list(vars(record)) == [field.name for field in dataclasses.fields(record)]
        assert dataclasses.replace(record) == record


def test_the_next_release_would_store_every_class() -> None:
    stored = set(re.findall(r"'class': '(\w+)'", repr([values(each) for each in objects().values()])))
    classes = {name for name, each in vars(popgrad).items() if isinstance(each, type) and not name.startswith("_")}
    assert classes - stored == {"CustomActivation", "CustomLandscape", "LandscapeTraits"}


@pytest.mark.parametrize("release", STORED)
def test_a_stored_census_is_continued(release: str) -> None:
    landscape, begun = popgrad.Landscape(np.eye(8)), pickle.loads(STORED[release]["census"][0])
    merged = popgrad.merge(landscape, begun, popgrad.census(landscape, seed=5, first_run=30, runs=30))
    whole = popgrad.census(landscape, seed=5, runs=60)
    assert begun.spurious > 0
    assert [(each.count, each.kind, each.run) for each in merged.classes] == [
        (each.count, each.kind, each.run) for each in whole.classes
    ]


def test_a_stored_census_keeps_its_counts_until_it_is_merged() -> None:
    landscape = popgrad.with_weight_decay(popgrad.Landscape(np.eye(3, 2)), 0.1)
    begun = pickle.loads(STORED["5f5b5f5"]["planned census"][0])
    plan: dict[str, Any] = {"seed": 2, "method": popgrad.Momentum(0.5)}
    merged = popgrad.merge(landscape, begun, popgrad.census(landscape, first_run=4, runs=2, **plan))
    assert (begun.lowest, begun.spurious) == (0, 4)
    assert merged.lowest == popgrad.census(landscape, runs=6, **plan).lowest > 0


def test_a_census_of_general_inputs_as_5f5b5f5_stored_it_is_continued() -> None:
    landscape = popgrad.NetworkLandscape(popgrad.Network(np.eye(2)), inputs=popgrad.GaussianInputs([1, 0]))
    begun = dataclasses.replace(popgrad.census(landscape, runs=1), probe=np.zeros((0, 0)))
    begun.plan.landscape = "Relu, training weights, inputs with a mean"
    for run in (1, 2):
        begun = popgrad.merge(landscape, begun, popgrad.census(landscape, first_run=run, runs=1))
    assert begun.runs == 3
