"""Writes include/popgrad/simd/arccos_coefficients.hpp to standard output.

With t = 1 - cos(theta), theta / sin(theta) is the sum of n! / (2n + 1)!! t^n. For a small sine s, theta / s is the sum
of (2n - 1)!! / ((2n)!! (2n + 1)) s^(2n). Each series is cut down by Chebyshev economisation in exact fractions. Its
constant term stays 1, so small angles keep their digits.
"""

from collections.abc import Callable
from fractions import Fraction

TERMS = 90
LARGEST_SINE = Fraction(5, 8)


def shifted_chebyshev(count: int) -> list[list[int]]:
    """The coefficients of T_n(2t - 1) for n below count, constant term first."""
    polynomials = [[1], [-1, 2]]
    while len(polynomials) < count:
        before, last = polynomials[-2:]
        polynomials.append([4 * a - 2 * b - c for a, b, c in zip([0, *last], [*last, 0], [*before, 0, 0])])
    return polynomials


def economised(ratio: Callable[[int], Fraction], end: Fraction, degree: int) -> tuple[list[Fraction], Fraction]:
    """The polynomial on [0, end] and a bound on its error. Coefficient n is ratio(n) times the one before."""
    series = [Fraction(1)]
    for n in range(1, TERMS):
        series.append(series[-1] * ratio(n) * end)
    error = series[-1]  # each later term is less than half the one before
    quotient = series[1:]
    chebyshev = shifted_chebyshev(len(quotient))
    while len(quotient) > degree:
        top = chebyshev[len(quotient) - 1]
        share = quotient[-1] / top[-1]
        error += abs(share)
        quotient = [a - share * b for a, b in zip(quotient[:-1], top)]
    return [c / end**n for n, c in enumerate([series[0], *quotient])], error


def print_array(name: str, meaning: str, coefficients: list[Fraction], error: Fraction) -> None:
    print(f"/// {meaning}. Before rounding, the error is at most {float(error):.1e}.")
    print(f"inline constexpr std::array<double, {len(coefficients)}> {name}_degree_{len(coefficients) - 1}{{")
    for first in range(0, len(coefficients), 4):
        print("    " + " ".join(f"{float(c)!r}," for c in coefficients[first : first + 4]))
    print("};\n")


def main() -> None:
    print("/// Polynomials for θ / sin θ, constant term first.")
    print("/// Written by tests/simd/arccos_coefficients.py.")
    print("#pragma once\n\n#include <array>\n\nnamespace popgrad::detail {\n")
    print(f"inline constexpr double largest_small_sine = {float(LARGEST_SINE)};\n\n// clang-format off")
    for degree in (11, 19):
        polynomial = economised(lambda n: Fraction(n, 2 * n + 1), Fraction(1), degree)
        print_array("arccos", "In t = 1 − cos θ, for 0 ≤ t ≤ 1", *polynomial)
    polynomial = economised(lambda n: Fraction((2 * n - 1) ** 2, 2 * n * (2 * n + 1)), LARGEST_SINE**2, 15)
    print_array("arcsin", "In sin² θ, for |sin θ| ≤ largest_small_sine", *polynomial)
    print("// clang-format on\n\n}  // namespace popgrad::detail")


if __name__ == "__main__":
    main()
