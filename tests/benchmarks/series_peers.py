"""Networks with top weights and biases in JAX, by the fastest formulas that we know. Import `peers` first.

A point has a column for each neuron: its weights, its top weight and its bias. Each loss leaves out a constant.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erf, ndtr
from peers import Array

Loss = Callable[[Array], Array]

ACTIVATIONS: dict[str, Loss] = {
    "Erf": lambda z: erf(z * 0.5**0.5),
    "Gelu": lambda z: z * ndtr(z),
    "Tanh": jnp.tanh,
    "Softplus": jax.nn.softplus,
    "Hermite": lambda z: (z * z - 6) * z * z + 3,
}


def split(point: Array) -> tuple[Array, Array, Array, Array]:
    lengths = jnp.linalg.norm(point[:-2], axis=0)
    return point[:-2] / lengths, lengths, point[-2], point[-1]


def by_mehler(sigma: Loss, teacher: Array, terms: int) -> Loss:
    """Each neuron's Hermite coefficients come from one product with the weights of the trapezoidal rule."""
    spacing = min(0.6, 2 / terms**0.5)
    nodes = spacing * np.arange(-(11 // spacing), 11 // spacing + 1)
    rule = [0 * nodes, spacing * np.exp(-nodes * nodes / 2) / (2 * np.pi) ** 0.5]
    for n in range(1, terms):
        rule.append((nodes * rule[-1] - (n - 1) ** 0.5 * rule[-2]) / n**0.5)
    weights = np.array(rule[1:])

    def expand(point: Array) -> tuple[Array, Array]:
        directions, lengths, top, biases = split(point)
        return directions, weights @ sigma(jnp.outer(nodes, lengths) + biases) * top

    teachers, targets = expand(teacher)

    def loss(point: Array) -> Array:
        directions, series = expand(point)
        cosines = directions.T @ jnp.hstack([directions, teachers])

        def add_term(powers: Array, term: tuple[Array, Array]) -> tuple[Array, Array]:
            return powers * cosines, term[0] @ powers @ term[1]

        partners = jnp.hstack([series / 2, -targets])
        return jax.lax.scan(add_term, jnp.ones_like(cosines), (series, partners), unroll=4)[1].sum()

    return loss


def by_price(teacher: Array, terms: int) -> Loss:
    """ReLU. The overlap's second derivative in the cosine is the density at the kinks, so it is integrated twice."""
    roots, shares = np.polynomial.legendre.leggauss(terms)
    nodes, weights = 1 - (1 - roots) ** 2 / 4, shares * (1 - roots) / 2  # crowded towards the pair's own angle

    def loss(point: Array) -> Array:
        k = point.shape[1]
        directions, lengths, top, biases = split(jnp.hstack([point, teacher]))
        h, masses = biases / lengths, top * lengths
        active, density = ndtr(h), jnp.exp(-h * h / 2) / (2 * np.pi) ** 0.5
        means = h * active + density
        distinct = 1 - jnp.eye(k, h.size)
        cosines = distinct * (directions[:, :k].T @ directions)
        angles = jnp.arcsin(cosines)
        path = jnp.sin(nodes[:, None, None] * angles)
        form = (h[:k, None] ** 2 + h * h - 2 * path * jnp.outer(h[:k], h)) / (1 - path * path)
        bend = jnp.tensordot(weights, (cosines - path) * jnp.exp(-form / 2), 1) * angles / (2 * np.pi)
        overlaps = distinct * (jnp.outer(means[:k], means) + cosines * jnp.outer(active[:k], active) + bend)
        squares = masses * masses * (active + h * means)
        return masses[:k] @ overlaps @ jnp.hstack([masses[:k] / 2, -masses[k:]]) + squares[:k].sum() / 2

    return loss


def network_loss(name: str, teacher: Array, terms: int) -> Loss:
    return by_price(teacher, terms) if name == "Relu" else by_mehler(ACTIVATIONS[name], teacher, terms)


def plain_gradient(teachers: Array) -> Loss:
    """Plain ReLU. A student's pair with itself is taken out, so that the gradient can be differentiated."""
    sizes = jnp.linalg.norm(teachers, axis=0)

    def gradient(students: Array) -> Array:
        lengths = jnp.linalg.norm(students, axis=0)
        own = students / lengths
        directions, masses = jnp.hstack([own, teachers / sizes]), jnp.hstack([lengths, -sizes])
        distinct = 1 - jnp.eye(masses.size, lengths.size)
        cosines = distinct * (directions.T @ own)
        along_own = masses @ (distinct * jnp.sqrt(1 - cosines * cosines))
        pulls = (directions * masses) @ (distinct * jnp.arccos(-cosines)) + own * along_own
        return pulls / (2 * np.pi) + students / 2

    return gradient
