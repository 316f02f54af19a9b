"""A landscape's loss inside the autodiff of JAX and PyTorch. Each library is imported by the call that uses it."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from . import _core
from ._arguments import CustomLandscape
from ._record import Array

__all__ = ["as_jax", "as_torch"]


def evaluate(landscape: CustomLandscape, order: int, point: Any, direction: Any = None) -> Array:
    """The loss, its gradient, or its Hessian times a direction, for the order 0, 1 or 2."""
    if order == 0:
        return np.asarray(landscape.loss(np.asarray(point, float)))
    return _core._derivative(landscape, point, direction)


def refuse_third_derivative(*arguments: object) -> NoReturn:
    raise NotImplementedError("popgrad's loss has two derivatives for autodiff, and a third was asked for")


def check_landscape(function: str, landscape: object) -> None:
    if isinstance(landscape, type) or not all(hasattr(landscape, name) for name in ("loss", "gradient", "hessian")):
        raise ValueError(f"{function}: landscape must be an instance with the methods loss, gradient and hessian")


def as_jax(landscape: CustomLandscape) -> Callable[[Any], Any]:
    """The exact loss as a function of a point, which JAX can differentiate twice, `jit` and `vmap`.

    It runs on the CPU in doubles, and returns the point's type; set `jax_enable_x64` to keep all the digits.
    """
    import jax
    import jax.numpy as jnp

    check_landscape("as_jax", landscape)

    def on_host(order: int, point: Any, *direction: Any) -> Any:
        result = jax.ShapeDtypeStruct(point.shape if order else (), point.dtype)

        def call(*arrays: Any) -> Any:
            return evaluate(landscape, order, *(np.asarray(each, float) for each in arrays)).astype(result.dtype)

        return jax.pure_callback(call, result, point, *direction, vmap_method="sequential")

    loss, gradient = jax.custom_jvp(lambda point: on_host(0, point)), jax.custom_jvp(lambda point: on_host(1, point))
    constant = jax.custom_jvp(lambda point: point)
    constant.defjvp(refuse_third_derivative)

    def hessian_times(point: Any, direction: Any) -> Any:
        # A callback cannot be transposed, but a symmetric "solve" can. The operator that it inverts is never applied.
        fixed = constant(point)
        return jax.lax.custom_linear_solve(lambda x: x, direction, lambda _, x: on_host(2, fixed, x), symmetric=True)

    loss.defjvp(lambda at, along: (loss(at[0]), jnp.sum(gradient(at[0]) * along[0])))
    gradient.defjvp(lambda at, along: (gradient(at[0]), hessian_times(at[0], along[0])))

    def exact_loss(point: Any) -> Any:
        array = jnp.asarray(point)
        return loss(array.astype(jnp.result_type(array, float)))

    return exact_loss


def as_torch(landscape: CustomLandscape) -> Callable[[Any], Any]:
    """The exact loss as a function of a point, which PyTorch can differentiate twice, and `torch.func` can `vmap`.

    It runs on the CPU in doubles, and returns a tensor of the point's type and device. A column is a neuron.
    """
    import torch  # type: ignore[import-not-found, unused-ignore]

    check_landscape("as_torch", landscape)

    class Derivative(torch.autograd.Function):  # type: ignore[misc]
        """apply(order, point, direction) is `evaluate`, and its own derivatives are those of the next order."""

        @staticmethod
        def forward(order: int, point: Any, direction: Any) -> Any:
            arrays = (each.detach().to("cpu", torch.float64).numpy() for each in (point, direction) if each is not None)
            return torch.from_numpy(evaluate(landscape, order, *arrays)).to(point)

        @staticmethod
        def setup_context(context: Any, inputs: Any, output: Any) -> None:
            context.order = inputs[0]
            context.set_materialize_grads(False)
            context.save_for_backward(inputs[1])
            context.save_for_forward(inputs[1])

        @staticmethod
        def backward(context: Any, weight: Any) -> Any:
            (point,) = context.saved_tensors
            if weight is None:
                return None, None, None
            if context.order == 0:
                return None, weight * Derivative.apply(1, point, None), None
            if context.order == 1:
                return None, Derivative.apply(2, Constant.apply(point), weight), None
            return None, torch.zeros_like(point), Derivative.apply(2, point, weight)

        @staticmethod
        def jvp(context: Any, _: None, along: Any, along_direction: Any) -> Any:
            (point,) = context.saved_tensors
            if context.order == 0:
                return (Derivative.apply(1, point, None) * along).sum()
            if context.order == 1:
                return Derivative.apply(2, Constant.apply(point), along)
            return Derivative.apply(2, point, along_direction)

        @staticmethod
        def vmap(info: Any, axes: Any, *inputs: Any) -> Any:
            def member(n: int) -> Any:
                return [each if axis is None else each.select(axis, n) for each, axis in zip(inputs, axes)]

            return torch.stack([Derivative.apply(*member(n)) for n in range(info.batch_size)]), 0

    class Constant(torch.autograd.Function):  # type: ignore[misc]
        """The point of a Hessian. Autodiff comes here only for a third derivative."""

        generate_vmap_rule = True
        backward = jvp = staticmethod(refuse_third_derivative)

        @staticmethod
        def forward(point: Any) -> Any:
            return point.clone()

        @staticmethod
        def setup_context(context: Any, inputs: Any, output: Any) -> None:
            pass

    def exact_loss(point: Any) -> Any:
        tensor = torch.as_tensor(point)
        return Derivative.apply(0, tensor if tensor.is_floating_point() else tensor.to(torch.get_default_dtype()), None)

    return exact_loss
