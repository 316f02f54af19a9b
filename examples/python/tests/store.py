"""Pickles one object of every class, beside its values in plain types. Run it on a release to keep that release's:

python store.py stored/RELEASE.pickle
"""

import enum
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import popgrad as pg

WRAPPERS = pg.WeightDecay | pg.OnSphere | pg.LearningRates


def objects() -> dict[str, Any]:
    w, v = np.array([[1.0, 0.2], [0.3, -1], [0.5, 0.4]]), np.eye(3, 2)
    landscape = pg.Landscape(v)
    block = pg.BlockPoint([5, 1], [[0.986704, 0.224516], [0.308011, -0.601512]], [-0.050413, 0])
    teacher = pg.Network(v, [1, -2], [0.5, 0], 0.25)
    inputs = pg.GaussianInputs([1, 0, -1], [[2, 1, 0], [1, 3, 0], [0, 0, 1]])
    activations = [pg.Relu(), pg.LeakyRelu(0.2), pg.Abs(), pg.Erf(), pg.Gelu(), pg.Tanh(), pg.Softplus()]
    activations += [pg.Polynomial([0.5, -1, 2]), pg.Hermite([0, 1, 0, 0.25]), pg.Sigmoid(), pg.Silu()]
    own = SimpleNamespace(value=np.exp, derivative=np.exp, second_derivative=np.exp, vectorized=True)
    methods = [pg.GradientDescent(), pg.Momentum(0.8, True), pg.Adam(0.7, 0.9, 1e-6), pg.GradientFlow(1e-7)]
    methods += [pg.TrustRegion()]
    decay, rates = pg.LayerDecay(0.1, 0.2, 0.3), pg.LayerRates(0.5, 2, 3)
    layers = pg.NetworkLandscape(teacher, pg.Erf(), pg.Trained(top=True, biases=True))
    overlaps = pg.overlaps(w, v)
    census = pg.census(pg.Landscape(np.eye(8)), runs=30, seed=5)
    stuck = pg.descend(pg.with_weight_decay(pg.Landscape(np.eye(6)), 0.08), pg.to_dense(block)).point
    enums = [pg.Status, pg.Kind, pg.Verdict, pg.OutputBias, pg.Criticality, pg.ConeSide]
    return {
        "arguments": [block, teacher, inputs, pg.GaussianInputs(), pg.Trained(top=True), *activations],
        "options": [decay, rates, *methods],
        "enums": [member for each in enums for member in each],
        "landscapes": [landscape, pg.NetworkLandscape(pg.Network(v))]
        + [
            pg.NetworkLandscape(teacher, each, pg.Trained(biases=True), pg.Network(top=[2, 1]), inputs, "optimal")
            for each in activations
        ]
        + [
            pg.NetworkLandscape(teacher, pg.Relu(), teacher_activation=pg.Tanh()),
            pg.NetworkLandscape(teacher, pg.Erf(), pg.Trained(weights=False, top=True), pg.Network(w)),
            pg.NetworkLandscape(pg.Network(v), own),
        ],
        "mixtures": [
            pg.GaussianInputs([1, 0, -1], variances=[2, 0, 3]),
            pg.mixture(
                [
                    layers,
                    pg.NetworkLandscape(pg.Network(w), pg.Erf(), pg.Trained(top=True, biases=True), inputs=inputs),
                ],
                [1, 2],
                [1, 0],
            ),
        ],
        "training sets": [
            pg.EmpiricalLandscape(w, [1, 0, 2], pg.Tanh(), pg.Trained(biases=True), pg.Network(top=[2, 1]), "optimal"),
            pg.sampled(layers, 5, 0.1),
            pg.sgd(pg.sampled(landscape, 5), w, [0, 3], step=0.1, test=landscape),
        ],
        "wrappers": [
            pg.with_weight_decay(landscape, 0.1),
            pg.with_weight_decay(layers, decay),
            pg.with_learning_rates(layers, rates),
            pg.on_sphere(layers),
            pg.tied(landscape, pg.shared_filter(2, 2, 1)),
            pg.with_learning_rates(pg.on_sphere(pg.with_weight_decay(layers, decay)), rates),
            pg.with_weight_decay(pg.tied(layers, np.cos(np.arange(30.0) ** 2).reshape(10, 3), rows=5), 0.1),
        ],
        "solvers": [pg.descend(landscape, w), pg.flow(landscape, w, [1, 2]), pg.classify(landscape, v)],
        "descents": [pg.descend(landscape, w, method=each, max_steps=5, record_steps=[0, 2]) for each in methods],
        "exploring": [
            pg.lowest_modes(landscape, w, 2),
            pg.newton(landscape, v + 0.01),
            pg.split(landscape, w[:, :1]),
            pg.barrier(pg.Landscape(np.eye(6)), pg.to_dense(pg.newton(block).point), np.eye(6), points=9, attempts=1),
        ],
        "check": [pg.check_landscape(landscape, w), *pg.Finding],
        "branch": [pg.follow(lambda decay: pg.with_weight_decay(pg.Landscape(np.eye(6)), decay), stuck, 0.08, 0.085)],
        "events": list(pg.EventKind),
        "sgd": [
            overlaps,
            pg.weights_from_overlaps(overlaps),
            pg.sgd(layers, point_of(layers), [0, 3], step=0.1, runs=2, keep_weights=True),
            pg.sgd(landscape, w, [0, 3], step=0.1),
            pg.sgd_limit(layers, point_of(layers), [0, 1], rate=0.5),
        ],
        "census": census,
        "planned census": pg.census(pg.with_weight_decay(landscape, 0.1), runs=4, seed=2, method=pg.Momentum(0.5)),
        "ends": pg.census(pg.with_weight_decay(landscape, 0.1), runs=3, keep_ends=True),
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
    if isinstance(landscape, WRAPPERS):
        return point_of(landscape.inner)
    if isinstance(landscape, pg.Tied):
        return np.sin(np.arange(1.0, landscape.basis.shape[1] + 1))
    rows = landscape.teachers.shape[0] if isinstance(landscape, pg.Landscape) else landscape.rows
    return np.sin(np.arange(1.0, 2 * rows + 1)).reshape(rows, 2)


def values(thing: Any) -> Any:
    """What a user can read from an object, free of the package's classes."""
    if isinstance(thing, list | tuple):
        return [values(each) for each in thing]
    if isinstance(thing, enum.Enum):
        return {"class": type(thing).__name__, "name": thing.name, "value": thing.value}
    if not type(thing).__module__.startswith("popgrad"):
        return np.asarray(thing).tolist()
    properties = [name for name, each in vars(type(thing)).items() if isinstance(each, property)]
    found = {name: values(getattr(thing, name)) for name in [*getattr(thing, "__dict__", []), *properties]}
    if isinstance(thing, pg.Landscape | pg.NetworkLandscape | pg.Mixture | pg.EmpiricalLandscape | pg.Tied | WRAPPERS):
        found["computed loss"] = thing.loss(point_of(thing))
    return {"class": type(thing).__name__, **found}


if __name__ == "__main__":
    stored = {name: (pickle.dumps(thing), values(thing)) for name, thing in objects().items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(stored))
