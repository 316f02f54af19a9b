"""Writes include/popgrad/simd/series/mills_coefficients.hpp to standard output. It needs mpmath.

For x >= 0 let t = (x - 4) / (x + 4). Then (x + 4) Phi(-x) / phi(x) is smooth on -1 <= t <= 1, and is interpolated there
at Chebyshev points.
"""

import mpmath

TERMS = 24


def scaled_ratio(t: mpmath.mpf) -> mpmath.mpf:
    if t == 1:
        return mpmath.mpf(1)
    x = 4 * (1 + t) / (1 - t)
    return (x + 4) * mpmath.ncdf(-x) / mpmath.npdf(x)


def main() -> None:
    mpmath.mp.dps = 60
    highest_first, error = mpmath.chebyfit(scaled_ratio, [-1, 1], TERMS, error=True)
    coefficients = highest_first[::-1]
    print("/// (x + 4) Φ(−x)/φ(x) as a polynomial in t = (x − 4)/(x + 4), for x ≥ 0, constant term first.")
    print("/// Written by tests/simd/mills_coefficients.py.")
    print("#pragma once\n\n#include <array>\n\nnamespace popgrad::detail {\n\n// clang-format off")
    print(f"/// Before rounding, the largest sampled error is {float(error):.1e}.")
    print(f"inline constexpr std::array<double, {TERMS}> mills_coefficients{{")
    for first in range(0, TERMS, 4):
        print("    " + " ".join(f"{float(c)!r}," for c in coefficients[first : first + 4]))
    print("};\n// clang-format on\n\n}  // namespace popgrad::detail")


if __name__ == "__main__":
    main()
