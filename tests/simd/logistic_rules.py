"""Writes include/popgrad/simd/series/logistic_rules.hpp to standard output. It needs mpmath.

Logistic noise is normal noise of the variance t = 4 K^2, for a Kolmogorov variable K. Beside further normal noise of
the variance c, a blurred ramp is analytic in log(t + c), and Gauss's rule in log(t + c + 1) needs few nodes. Its
error in the distribution function is at most the integral of |error in E exp(-k^2 t/2)| exp(-k^2 c/2) / (pi k).
"""

import mpmath

RULES = [(4, 256), (8, 32), (12, 8), (16, 3), (20, 1), (24, 0.25)]  # nodes, and the least c
Rule = list[tuple[mpmath.mpf, mpmath.mpf]]


def fine_rule() -> Rule:
    """The trapezoidal rule in log K, as pairs of t and a weight."""
    rule = []
    for step in range(-80, 70):
        t = 4 * mpmath.exp(mpmath.mpf(step) / 20)
        rule.append((t, mpmath.fsum((-1) ** (n + 1) * n * n * t * mpmath.exp(-n * n * t / 2) for n in range(1, 60))))
    total = mpmath.fsum(weight for _, weight in rule)
    return [(t, weight / total) for t, weight in rule]


def gauss_rule(fine: Rule, nodes: int, shift: float) -> Rule:
    """By Stieltjes's recurrence and the eigenvectors of its matrix, heaviest first."""
    points = [mpmath.log(t + shift) for t, _ in fine]
    before, last = [0] * len(fine), [mpmath.sqrt(weight) for _, weight in fine]
    matrix, length = mpmath.zeros(nodes), 0
    for n in range(nodes):
        matrix[n, n] = mpmath.fsum(y * p * p for y, p in zip(points, last, strict=True))
        following = [(y - matrix[n, n]) * p - length * q for y, p, q in zip(points, last, before, strict=True)]
        length = mpmath.norm(following)
        before, last = last, [p / length for p in following]
        if n + 1 < nodes:
            matrix[n, n + 1] = matrix[n + 1, n] = length
    values, vectors = mpmath.eigsy(matrix)
    return sorted(((mpmath.exp(values[n]) - shift, vectors[0, n] ** 2) for n in range(nodes)), key=lambda e: -e[1])


def error(rule: Rule, variance: float) -> mpmath.mpf:
    total = 0
    for step in range(-60, 35):
        k = mpmath.exp(mpmath.mpf(step) / 10)
        found = mpmath.fsum(weight * mpmath.exp(-k * k * t / 2) for t, weight in rule)
        total += abs(found - mpmath.pi * k / mpmath.sinh(mpmath.pi * k)) * mpmath.exp(-k * k * variance / 2)
    return total / (10 * mpmath.pi)


def main() -> None:
    mpmath.mp.dps = 50
    fine = fine_rule()
    rules = [(variance, gauss_rule(fine, nodes, variance + 1)) for nodes, variance in RULES]
    worst = max(error(rule, variance) for variance, rule in rules)
    print("/// Shorter mixtures for standard logistic noise, which serve where other normal noise is added to it.")
    print("/// Written by tests/simd/logistic_rules.py.")
    print('#pragma once\n\n#include <array>\n\n#include "popgrad/kernel/pair/ramp_mixture.hpp"\n')
    print("namespace popgrad::detail {\n\n// clang-format off")
    print("/// The least variance of that other noise, for each rule.")
    print(
        f"inline constexpr std::array<double, {len(RULES)}> least_variances{{{', '.join(str(c) for _, c in RULES)}}};\n"
    )
    print(
        "/// Rule n has 4(n + 1) nodes, the heaviest first. Before rounding, the error in the distribution function of"
    )
    print(f"/// the whole noise is about {float(worst):.0e}.")
    pairs = [f"{{{float(mpmath.sqrt(t))!r}, {float(weight)!r}}}," for _, rule in rules for t, weight in rule]
    print(f"inline constexpr std::array<MixtureNode<double>, {len(pairs)}> logistic_rules{{{{")
    for first in range(0, len(pairs), 2):
        print("    " + " ".join(pairs[first : first + 2]))
    print("}};\n// clang-format on\n\n}  // namespace popgrad::detail")


if __name__ == "__main__":
    main()
