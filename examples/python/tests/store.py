"""Pickles one object of every class, beside its values in plain types. Run it on a release to keep that release's:

python store.py stored/RELEASE.pickle
"""

import enum
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import popgrad as pg


def objects() -> dict[str, Any]:
    w, v = np.array([[1.0, 0.2], [0.3, -1], [0.5, 0.4]]), np.eye(3, 2)
    landscape = pg.Landscape(v)
    block = pg.BlockPoint([5, 1], [[0.986704, 0.224516], [0.308011, -0.601512]], [-0.050413, 0])
    teacher = pg.Network(v, [1, -2], [0.5, 0], 0.25)
    inputs = pg.GaussianInputs([1, 0, -1], [[2, 1, 0], [1, 3, 0], [0, 0, 1]])
    activations = [pg.Relu(), pg.LeakyRelu(0.2), pg.Abs(), pg.Erf(), pg.Gelu(), pg.Tanh(), pg.Softplus()]
    census = pg.census(pg.Landscape(np.eye(8)), runs=30, seed=5)
    enums = [pg.Status, pg.Kind, pg.Verdict, pg.OutputBias, pg.Criticality, pg.ConeSide]
    return {
        "arguments": [block, teacher, inputs, pg.GaussianInputs(), pg.Trained(top=True), *activations],
        "enums": [member for each in enums for member in each],
        "landscapes": [landscape, pg.NetworkLandscape(pg.Network(v))]
        + [
            pg.NetworkLandscape(teacher, each, pg.Trained(biases=True), pg.Network(top=[2, 1]), inputs, "optimal")
            for each in activations
        ],
        "solvers": [pg.descend(landscape, w), pg.flow(landscape, w, [1, 2]), pg.classify(landscape, v)],
        "census": census,
        "share": census.share(census.spurious),
        "blocks": [
            pg.find_blocks(pg.to_dense(block)),
            pg.newton(block),
            pg.spectrum(block),
            pg.follow_family(block, [5.5, 7]),
            pg.FamilyTurn(5.75, True),
        ],
        "certificates": [pg.certify(block), pg.certify(landscape, v), pg.certify(landscape, w), pg.Interval(1, 2)],
        "theory": [
            pg.normal_equation(w, v),
            pg.critical_magnitudes(w, v),
            pg.l_test(w, v),
            pg.planar_l(1, 0.5),
            pg.OrthogonalGroup.cyclic(3),
            pg.symmetric_angles(0.5, 0.1, 3),
            pg.symmetric_coordinates(np.eye(3)),
            pg.symmetric_flow(0.5, 0.1, 3, [1, 2]),
            pg.symmetric_edge_flows(0.5, 0.1, 3),
            pg.symmetric_to_beta(0.5, 0.1, 3),
            pg.symmetric_f3_terms(1.2, 3),
            pg.multilayer_gradient([w], [v], np.eye(3)),
        ],
    }


def point_of(landscape: Any) -> Any:
    rows = landscape.teachers.shape[0] if isinstance(landscape, pg.Landscape) else landscape.rows
    return np.sin(np.arange(1.0, 2 * rows + 1)).reshape(rows, 2)


def values(thing: Any) -> Any:
    """What a user can read from an object, free of the package's classes."""
    if isinstance(thing, list):
        return [values(each) for each in thing]
    if isinstance(thing, enum.Enum):
        return {"class": type(thing).__name__, "name": thing.name, "value": thing.value}
    if not type(thing).__module__.startswith("popgrad"):
        return np.asarray(thing).tolist()
    properties = [name for name, each in vars(type(thing)).items() if isinstance(each, property)]
    found = {name: values(getattr(thing, name)) for name in [*getattr(thing, "__dict__", []), *properties]}
    if isinstance(thing, pg.Landscape | pg.NetworkLandscape):
        found["computed loss"] = thing.loss(point_of(thing))
    return {"class": type(thing).__name__, **found}


if __name__ == "__main__":
    stored = {name: (pickle.dumps(thing), values(thing)) for name, thing in objects().items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(stored))
