/// Prints a certificate so that it is true as printed.
#pragma once

#include <cmath>
#include <iomanip>
#include <sstream>

#include "popgrad/certify/certificate.hpp"
#include "popgrad/symmetry/block_point.hpp"

namespace popgrad {
namespace detail {

/// With so many digits that no column of `rows` such entries is rounded by more than a quarter of the radius.
template <class Scalar>
void write_entries(std::ostream& stream, const Matrix<Scalar>& entries, double rows, const Scalar& radius) {
  constexpr double least = std::numeric_limits<Scalar>::max_digits10;
  constexpr double exact = 767;
  const double wanted = std::log10(4 * std::sqrt(rows) * static_cast<double>(largest_entry(entries))) -
                        std::log10(static_cast<double>(radius)) + 2;
  stream << std::setprecision(static_cast<int>(wanted > least ? (std::min)(wanted, exact) : least));
  for (Index r = 0; r < entries.rows(); ++r) {
    stream << "\n ";
    for (Index j = 0; j < entries.cols(); ++j) stream << ' ' << entries(r, j);
  }
}

template <class Scalar>
void write_center(std::ostream& stream, const Matrix<Scalar>& center, const Scalar& radius) {
  write_entries(stream, center, static_cast<double>(center.rows()), radius);
}

template <class Scalar>
void write_center(std::ostream& stream, const BlockPoint<Scalar>& center, const Scalar& radius) {
  double width = 0;
  stream << " sizes";
  for (const Index size : center.sizes) {
    stream << ' ' << size;
    width += static_cast<double>(size);
  }
  write_entries(stream << "\nblocks:", center.blocks, width, radius);
  write_entries<Scalar>(stream << "\nwithin:", center.within.transpose(), width, radius);
}

}  // namespace detail

/// Writes the verdict and all that it says, on several lines. The center has as many digits as the radius needs.
template <class Center>
std::ostream& operator<<(std::ostream& stream, const Certificate<Center>& certificate) {
  if (certificate.verdict == Verdict::undecided) return stream << "undecided: " + certificate.reason;
  std::ostringstream text;
  text << std::setprecision(3) << certificate.verdict << " within " << certificate.radius
       << " of the center, which moved by " << certificate.moved << std::setprecision(15)
       << "\nloss: " << certificate.loss << "\nsmallest eigenvalue: " << certificate.smallest_eigenvalue << "\ncenter:";
  detail::write_center(text, certificate.center, certificate.radius);
  return stream << text.str();
}

}  // namespace popgrad
