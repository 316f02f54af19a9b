"""The methods that `descend` and `census` take."""

from dataclasses import dataclass

__all__ = ["Adam", "GradientDescent", "GradientFlow", "Momentum", "TrustRegion"]


@dataclass(frozen=True)
class GradientDescent:
    """θ ← θ − step · ∇J."""


@dataclass(frozen=True)
class Momentum:
    """v ← momentum · v + ∇J and θ ← θ − step · v, as in torch.optim.SGD. `nesterov` steps along ∇J + momentum · v."""

    momentum: float = 0.9
    nesterov: bool = False


@dataclass(frozen=True)
class Adam:
    """As torch.optim.Adam, with `step` as its learning rate."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8


@dataclass(frozen=True)
class GradientFlow:
    """θ′ = −∇J, followed to its end. `tolerance` is as in `flow`, and by default 1.5e-8."""

    tolerance: float | None = None


@dataclass(frozen=True)
class TrustRegion:
    """A method of second order, which needs no step size and leaves saddles."""
