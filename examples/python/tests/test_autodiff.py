"""as_jax and as_torch, with the real libraries. Expected values are differences of the loss, or autodiff's own."""

from typing import Any

import numpy as np
import popgrad as pg
import pytest

NETWORK = pg.NetworkLandscape(pg.Network(np.eye(3, 2)), pg.Gelu(), pg.Trained(top=True))
LANDSCAPES = {"network": NETWORK, "sphere": pg.with_weight_decay(pg.on_sphere(NETWORK), 0.1)}
POINT, ALONG = np.random.default_rng(0).normal(size=(2, 4, 2))


class Quartic:
    """It has no hessian_times."""

    def loss(self, w: Any) -> float:
        return float(np.sum(w**4) / 4)

    def gradient(self, w: Any) -> Any:
        return w**3

    def hessian(self, w: Any) -> Any:
        return np.diag(3 * w.ravel(order="F") ** 2)


@pytest.fixture
def jax() -> Any:
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


@pytest.mark.parametrize("name", LANDSCAPES)
def test_jax_takes_two_derivatives_in_either_mode(jax: Any, name: str) -> None:
    from jax.test_util import check_grads

    loss = pg.as_jax(LANDSCAPES[name])
    assert loss(POINT) == LANDSCAPES[name].loss(POINT)
    check_grads(lambda point: loss(2 * point), (POINT,), order=2, eps=1e-5, atol=1e-7, rtol=1e-7)


def test_jax_jits_and_maps_a_landscape_of_ones_own_and_refuses_a_third_derivative(jax: Any) -> None:
    loss, points = pg.as_jax(Quartic()), np.array([POINT, ALONG])
    native = jax.vmap(jax.hessian(lambda w: (w**4).sum() / 4))(points)
    np.testing.assert_allclose(jax.jit(jax.vmap(jax.hessian(loss)))(points), native, rtol=1e-14)
    np.testing.assert_allclose(jax.jacrev(jax.grad(loss))(POINT), native[0], rtol=1e-14)
    assert jax.grad(loss)(POINT.astype(np.float32)).dtype == np.float32
    assert jax.grad(pg.as_jax(pg.Landscape([1, 0])))(np.array([2.0, 0])).tolist() == [0.5, 0]
    with pytest.raises(NotImplementedError, match="a third was asked for"):
        jax.jacfwd(jax.hessian(loss))(POINT)
    with pytest.raises(ValueError, match="as_jax: landscape must be"):
        pg.as_jax(POINT)  # type: ignore[arg-type]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("name", LANDSCAPES)
def test_torch_takes_two_derivatives_in_either_mode(name: str) -> None:
    import torch

    loss, point = pg.as_torch(LANDSCAPES[name]), torch.tensor(POINT, requires_grad=True)
    assert loss(point).item() == LANDSCAPES[name].loss(POINT)
    assert torch.autograd.gradcheck(lambda each: loss(2 * each), point, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda each: loss(2 * each), point, check_fwd_over_rev=True)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torch_maps_trains_and_refuses_a_third_derivative() -> None:
    import torch
    from torch.func import hessian, jacrev, vmap

    loss, points = pg.as_torch(Quartic()), torch.tensor(np.array([POINT, ALONG]))
    native = vmap(hessian(lambda w: (w**4).sum() / 4))(points)
    torch.testing.assert_close(vmap(hessian(loss))(points), native)
    product = torch.autograd.functional.hvp(loss, points[0], points[1])[1]
    torch.testing.assert_close(product, 3 * points[0] ** 2 * points[1])
    with pytest.raises(NotImplementedError, match="a third was asked for"):
        jacrev(jacrev(jacrev(loss)))(points[0])

    layer, exact = torch.nn.Linear(3, 1, bias=False), pg.as_torch(pg.Landscape([1, 0, 0]))
    torch.nn.init.constant_(layer.weight, 0.3)
    optimiser = torch.optim.SGD(layer.parameters(), lr=1)
    for _ in range(60):
        optimiser.zero_grad()
        exact(layer.weight.T).backward()
        optimiser.step()
    torch.testing.assert_close(layer.weight.data, torch.eye(1, 3))
