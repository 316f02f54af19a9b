"""check_landscape, on the package's landscapes and on those written in Python."""

import math
from typing import Any

import numpy as np
import popgrad
import pytest
from popgrad import Finding

POINT = np.random.default_rng(1).normal(size=(5, 2))


class Quartic:
    """Σ w⁴/4, whose Hessian is right if `power` is 3."""

    def __init__(self, power: float) -> None:
        self.power = power

    def loss(self, w: Any) -> float:
        return float(np.sum(w**4) / 4)

    def gradient(self, w: Any) -> Any:
        return w**3

    def hessian(self, w: Any) -> Any:
        return np.diag(self.power * w.ravel(order="F") ** 2)


def findings(check: popgrad.LandscapeCheck) -> dict[str, Finding]:
    return {claim.name: claim.finding for claim in check.claims}


def test_a_wrong_hessian_of_ones_own_is_caught() -> None:
    right, wrong = popgrad.check_landscape(Quartic(3), POINT), popgrad.check_landscape(Quartic(3.001), POINT)
    assert right.passed and findings(right) == {"gradient": Finding.holds, "hessian": Finding.holds}
    assert not wrong.passed and findings(wrong) == {"gradient": Finding.holds, "hessian": Finding.fails}
    assert wrong.claims[1].error > wrong.claims[1].tolerance


def test_a_wrapped_landscape_keeps_its_word() -> None:
    networks = popgrad.NetworkLandscape(popgrad.Network(np.eye(4, 1)), popgrad.Erf(), popgrad.Trained(top=True))
    check = popgrad.check_landscape(popgrad.on_sphere(popgrad.with_weight_decay(networks, 0.1)), POINT, seed=3)
    assert check.passed
    assert {findings(check)[name] for name in ["hessian_times", "retract", "split_loss", "in_span"]} == {Finding.holds}


def test_a_claim_that_cannot_be_tested_says_why() -> None:
    claim = popgrad.check_landscape(popgrad.Landscape(np.eye(2)), np.zeros((2, 1))).claims[0]
    assert claim.finding == Finding.untested and math.isnan(claim.error) and "kink" in claim.reason


def test_an_option_that_makes_no_sense_is_refused() -> None:
    with pytest.raises(ValueError, match="check_landscape: directions is 0"):
        popgrad.check_landscape(Quartic(3), POINT, directions=0)
