"""Writes include/popgrad/simd/arccos_coefficients.hpp to standard output.

With t = 1 - cos(theta), theta / sin(theta) is the sum of n! / (2n + 1)!! t^n. The series is cut down on 0 <= t <= 1 by
Chebyshev economisation in exact fractions. Its constant term stays 1, so small angles keep their digits.
"""

from fractions import Fraction

TERMS = 90
DEGREES = (11, 19)


def shifted_chebyshev(count: int) -> list[list[int]]:
    """The coefficients of T_n(2t - 1) for n below count, constant term first."""
    polynomials = [[1], [-1, 2]]
    while len(polynomials) < count:
        before, last = polynomials[-2:]
        polynomials.append([4 * a - 2 * b - c for a, b, c in zip([0, *last], [*last, 0], [*before, 0, 0])])
    return polynomials


def economised(degree: int) -> tuple[list[Fraction], Fraction]:
    """The polynomial and a bound on its error."""
    series = [Fraction(1)]
    for n in range(1, TERMS):
        series.append(series[-1] * n / (2 * n + 1))
    error = series[-1]  # each later term is less than half the one before
    quotient = series[1:]
    chebyshev = shifted_chebyshev(len(quotient))
    while len(quotient) > degree:
        top = chebyshev[len(quotient) - 1]
        share = quotient[-1] / top[-1]
        error += abs(share)
        quotient = [a - share * b for a, b in zip(quotient[:-1], top)]
    return [series[0], *quotient], error


def main() -> None:
    print("/// θ / sin θ as a polynomial in t = 1 − cos θ, for 0 ≤ t ≤ 1, constant term first.")
    print("/// Written by tests/simd/arccos_coefficients.py.")
    print("#pragma once\n\n#include <array>\n\nnamespace popgrad::detail {\n\n// clang-format off")
    for degree in DEGREES:
        coefficients, error = economised(degree)
        print(f"/// Before rounding, the error is at most {float(error):.1e}.")
        print(f"inline constexpr std::array<double, {degree + 1}> arccos_degree_{degree}{{")
        for first in range(0, degree + 1, 4):
            print("    " + " ".join(f"{float(c)!r}," for c in coefficients[first : first + 4]))
        print("};\n")
    print("// clang-format on\n\n}  // namespace popgrad::detail")


if __name__ == "__main__":
    main()
