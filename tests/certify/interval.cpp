#include "popgrad/certify/interval.hpp"

#include <boost/multiprecision/cpp_bin_float.hpp>
#include <iomanip>
#include <random>
#include <sstream>
#include <vector>

#include "popgrad/core/wide.hpp"
#include "popgrad/landscape/engine/pair_sums.hpp"
#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/mpfi.hpp"

namespace {

using Bounds = popgrad::Interval<double>;
using Binary128 =
    boost::multiprecision::number<boost::multiprecision::cpp_bin_float<128, boost::multiprecision::digit_base_2>,
                                  boost::multiprecision::et_off>;
using Binary224 = popgrad::detail::Wide<double>;  // that of certificates
using support::Mpfi;

/// A number of either sign with all its bits random, and a binary exponent within ±spread.
template <class Scalar>
Scalar random_number(std::mt19937_64& engine, int spread) {
  using std::ldexp;
  Scalar x = 1;
  for (int bits = 20; bits < std::numeric_limits<Scalar>::digits + 20; bits += 20) {
    x += ldexp(static_cast<Scalar>(engine() % (1U << 20)), -bits);
  }
  return ldexp(engine() % 2 == 0 ? x : Scalar(-x), static_cast<int>(engine() % (2 * spread + 1)) - spread);
}

/// Points, narrow intervals and wide ones, in turn.
template <class Scalar>
std::vector<popgrad::Interval<Scalar>> random_intervals(int count, int spread, unsigned seed) {
  std::mt19937_64 engine(seed);
  std::vector<popgrad::Interval<Scalar>> intervals;
  for (int i = 0; i < count; ++i) {
    const auto a = random_number<Scalar>(engine, spread);
    const Scalar b = i % 3 == 0 ? a : i % 3 == 1 ? Scalar(a + a / 1024) : random_number<Scalar>(engine, spread);
    intervals.emplace_back(std::min(a, b), std::max(a, b));
  }
  return intervals;
}

/// Every interval between zero, the ends of the range, and the numbers at which a function changes its branch.
template <class Scalar>
std::vector<popgrad::Interval<Scalar>> edge_intervals() {
  using Limits = std::numeric_limits<Scalar>;
  std::vector<Scalar> ends{Scalar(0)};
  for (const Scalar& end : {Scalar(Limits::denorm_min()), Limits::min(), Scalar(1 - Limits::epsilon() / 2), Scalar(1),
                            Scalar(support::pi / 2), Scalar(support::pi), Limits::max(), Limits::infinity()}) {
    if (end > 0) ends.insert(ends.end(), {end, Scalar(-end)});
  }
  std::vector<popgrad::Interval<Scalar>> intervals;
  for (const Scalar& a : ends) {
    for (const Scalar& b : ends) {
      if (a <= b && a <= Limits::max() && b >= -Limits::max()) intervals.emplace_back(a, b);
    }
  }
  return intervals;
}

/// Counts the results that miss MPFI's, and finds the largest excess over it, in units of ε times the largest of 1, the
/// result and the operands.
template <class Scalar>
struct Comparison {
  int misses = 0;
  double excess = 0;

  template <class Reference, class... Operands>
  void operator()(const popgrad::Interval<Scalar>& result, Reference reference, const Operands&... operands) {
    Mpfi expected(320);
    reference(expected.get(), Mpfi(operands).get()...);
    const Mpfi got(result);
    if (!got.contains(expected) && ++misses < 5) {
      std::ostringstream text;
      ((text << std::setprecision(20) << operands << ' '), ...) << "gave " << result;
      UNSCOPED_INFO(text.str());
    }
    const double unit =
        static_cast<double>(std::numeric_limits<Scalar>::epsilon()) *
        std::max({1.0, static_cast<double>(abs(result).upper()), static_cast<double>(abs(operands).upper())...});
    excess = std::fmax(excess, got.excess_over(expected) / unit);
  }

  void arithmetic(const popgrad::Interval<Scalar>& a, const popgrad::Interval<Scalar>& b) {
    (*this)(a + b, mpfi_add, a, b);
    (*this)(a - b, mpfi_sub, a, b);
    (*this)(a * b, mpfi_mul, a, b);
    if (!b.contains(0)) (*this)(a / b, mpfi_div, a, b);
  }

  void functions(const popgrad::Interval<Scalar>& x) {
    (*this)(abs(x), mpfi_abs, x);
    (*this)(square(x), mpfi_sqr, x);
    (*this)(sqrt(abs(x)), mpfi_sqrt, abs(x));
    (*this)(atan(x), mpfi_atan, x);
    if (abs(x) <= 1) (*this)(acos(x), mpfi_acos, x);
    // MPFI takes very long to reduce a huge argument, or to place a tiny one in its quadrant.
    const auto moderate = [](const Scalar& end) { return end == 0 || std::isnormal(static_cast<float>(end)); };
    if (!moderate(x.lower()) || !moderate(x.upper())) return;
    (*this)(sin(x), mpfi_sin, x);
    (*this)(cos(x), mpfi_cos, x);
  }

  /// The angle of each corner of the box, and of the points where it meets an axis, by MPFR.
  void angles(const popgrad::Interval<Scalar>& y, const popgrad::Interval<Scalar>& x) {
    const auto reference = [](mpfi_ptr angle, mpfi_srcptr up, mpfi_srcptr right) {
      mpfr_atan2(&angle->left, &up->left, &right->left, MPFR_RNDD);
      mpfr_atan2(&angle->right, &up->left, &right->left, MPFR_RNDU);
    };
    const auto result = atan2(y, x);
    const double before = excess;
    for (const Scalar& up : {y.lower(), y.upper(), std::clamp(Scalar(0), y.lower(), y.upper())}) {
      for (const Scalar& right : {x.lower(), x.upper(), std::clamp(Scalar(0), x.lower(), x.upper())}) {
        if (!popgrad::detail::is_finite(up) || !popgrad::detail::is_finite(right)) continue;
        (*this)(result, reference, popgrad::Interval<Scalar>(up), popgrad::Interval<Scalar>(right));
      }
    }
    if (y.width() > 0 || x.width() > 0) excess = before;
  }
};

template <class Value>
std::string printed(const Value& value, int precision, std::ios_base::fmtflags notation = {}) {
  std::ostringstream text;
  text.setf(notation, std::ios_base::floatfield);
  text << std::setprecision(precision) << value;
  return text.str();
}

}  // namespace

TEST_CASE("The five operations of the wide scalar err by less than one unit in the last place") {
  constexpr int digits = std::numeric_limits<Binary224>::digits;
  std::mt19937_64 engine(6);
  double worst = 0;
  const auto measure = [&](const Binary224& result, auto reference, const auto&... operands) {
    using Wide = popgrad::Interval<Binary224>;
    Mpfi error(2 * digits);
    reference(error.get(), Mpfi(Wide(operands)).get()...);
    mpfi_sub(error.get(), error.get(), Mpfi(Wide(result)).get());
    mpfi_abs(error.get(), error.get());
    mpfi_mul_2si(error.get(), error.get(), digits - popgrad::detail::binary_exponent(result));
    worst = std::fmax(worst, mpfr_get_d(&error.get()->right, MPFR_RNDU));
  };
  for (int i = 0; i < 6000; ++i) {
    // In turn: sizes that are alike, that barely overlap, and a power of two beside a number near its last digit.
    const Binary224 a = i % 3 == 2 ? Binary224(1) : random_number<Binary224>(engine, 2);
    const Binary224 b = ldexp(random_number<Binary224>(engine, 4), i % 3 == 0 ? 0 : -digits);
    measure(a + b, mpfi_add, a, b);
    measure(a - b, mpfi_sub, a, b);
    measure(a * b, mpfi_mul, a, b);
    measure(a / b, mpfi_div, a, b);
    measure(sqrt(abs(b)), mpfi_sqrt, abs(b));
  }
  CHECK(worst < 1);
  CHECK(worst > 0.49);  // No rounding does better than a half, so the unit is the right one.
}

TEMPLATE_TEST_CASE("Intervals contain MPFI's results on random input, and exceed them by a few units", "", double,
                   Binary224) {
  const int count = std::is_same_v<TestType, double> ? 3000 : 600;
  const auto a = random_intervals<TestType>(count, 3, 1);
  const auto b = random_intervals<TestType>(count, 3, 2);
  Comparison<TestType> arithmetic;
  Comparison<TestType> functions;
  for (int i = 0; i < count; ++i) {
    arithmetic.arithmetic(a[i], b[(i + i / 3) % count]);
    functions.functions(a[i]);
    functions.angles(a[i], b[(i + i / 3) % count]);
  }
  const double step = std::is_same_v<TestType, double> ? 1 : 3;
  CHECK(arithmetic.misses == 0);
  CHECK(functions.misses == 0);
  CHECK(arithmetic.excess <= 1.5 * step);
  CHECK(functions.excess <= 24 * step);
}

TEMPLATE_TEST_CASE("Intervals contain MPFI's results across the range of doubles", "", double, Binary224) {
  const auto a = random_intervals<TestType>(900, 1022, 3);
  const auto b = random_intervals<TestType>(900, 1022, 4);
  Comparison<TestType> compare;
  for (std::size_t i = 0; i < a.size(); ++i) {
    compare.arithmetic(a[i], b[(i + i / 3) % b.size()]);
    compare.functions(a[i]);
    compare.angles(a[i], b[i]);
  }
  for (const auto& x : random_intervals<TestType>(600, 70, 5)) compare.functions(x);
  CHECK(compare.misses == 0);
}

TEMPLATE_TEST_CASE("Intervals contain MPFI's results at zero, overflow, underflow and infinity", "", float, double,
                   long double, Binary224) {
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
  const auto edges = edge_intervals<TestType>();
  Comparison<TestType> compare;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    compare.functions(edges[i]);
    for (std::size_t j = 0; j < edges.size(); ++j) {
      compare.arithmetic(edges[i], edges[j]);
      if ((i + j) % 7 == 0) compare.angles(edges[i], edges[j]);
    }
  }
  CHECK(compare.misses == 0);
}

TEST_CASE("A product followed by a sum stays enclosed where a fused multiply-add would differ") {
  Comparison<double> compare;
  const auto fused = [](mpfi_ptr result, mpfi_srcptr a, mpfi_srcptr b, mpfi_srcptr c) {
    mpfi_mul(result, a, b);
    mpfi_add(result, result, c);
  };
  std::mt19937_64 engine(6);
  for (int i = 0; i < 2000; ++i) {
    const Bounds a = random_number<double>(engine, 3);
    const Bounds b = random_number<double>(engine, 3);
    const Bounds c = -(a.lower() * b.lower());
    compare(a * b + c, fused, a, b, c);
  }
  CHECK(compare.misses == 0);
}

TEST_CASE("Zeros and signs survive interval arithmetic") {
  const Bounds tiny = 1e-200;
  CHECK(Bounds(0) * Bounds::whole() == 0);
  CHECK(tiny - tiny == 0);
  CHECK(tiny + 0 == tiny);
  CHECK(tiny * tiny >= 0);
  CHECK((tiny * tiny).upper() > 0);
  CHECK(square(Bounds(-1, 2)).lower() == 0);
  CHECK(sin(Bounds(0)) == 0);
  CHECK(acos(Bounds(1)) == 0);
  CHECK((1 / Bounds(-1, 2)).contains(Bounds::whole()));
}

TEST_CASE("A comparison of intervals is true only if it holds for all their members") {
  CHECK(Bounds(1, 2) < Bounds(3, 4));
  CHECK(Bounds(1, 2) <= Bounds(2, 4));
  CHECK_FALSE(Bounds(1, 2) < Bounds(2, 4));
  CHECK_FALSE(Bounds(1, 3) >= Bounds(2, 4));
  CHECK_FALSE(Bounds(1, 2) == Bounds(1, 2));
  CHECK(Bounds(-1, 1) != 0);
}

TEST_CASE("Conversions into an interval round outward") {
  const long long odd = (1LL << 53) + 1;
  CHECK(Bounds(odd).lower() <= 0x1p53);
  CHECK(Bounds(odd).upper() >= 0x1p53 + 2);
  CHECK(Bounds(odd - 2).width() == 0);
  CHECK(Bounds(0, odd).upper() >= 0x1p53 + 2);
  CHECK(popgrad::Interval<float>(0.1, 0.7).lower() < 0.1);
  CHECK(popgrad::Interval<float>(0.1, 0.7).upper() > 0.7);
  const auto third = popgrad::Interval<Binary128>(1) / 3;
  CHECK(Bounds(third).lower() == 1.0 / 3);
  CHECK(Bounds(third).upper() == std::nextafter(1.0 / 3, 1.0));
  for (const Bounds& x : edge_intervals<double>()) {
    const popgrad::Interval<Binary128> wide(x);
    CHECK((Mpfi(wide).contains(Mpfi(x)) && Mpfi(x).contains(Mpfi(wide))));
    CHECK(Mpfi(Bounds(wide * wide / 3)).contains(Mpfi(wide * wide / 3)));
    CHECK(Mpfi(popgrad::Interval<float>(x)).contains(Mpfi(x)));
    CHECK(x.contains(x.midpoint()));
  }
}

TEST_CASE("An interval without a real member is refused") {
  CHECK_REFUSED(Bounds(2, 1), std::domain_error, "Interval: lower is 2 and upper is 1");
  CHECK_REFUSED(Bounds(std::nan("")), std::domain_error, "Interval: value is nan");
  CHECK_REFUSED(Bounds(HUGE_VAL), std::domain_error, "Interval: value is inf");
  CHECK_REFUSED(sqrt(Bounds(-2, -1)), std::domain_error, "sqrt: x.upper() is -1");
  CHECK_REFUSED(acos(Bounds(2, 3)), std::domain_error, "acos: x.lower() is 2");
  CHECK_REFUSED(intersection(Bounds(0, 1), Bounds(2, 3)), std::domain_error, "they must overlap");
}

TEST_CASE("Printed intervals are rounded outward") {
  CHECK(printed(Bounds(1) / 3, 4) == "[0.3333, 0.3334]");
  CHECK(printed(Bounds(-2) / 3, 3, std::ios_base::scientific) == "[-6.667e-01, -6.666e-01]");
  CHECK(printed(Bounds(-1e-9, 12.341), 2, std::ios_base::fixed) == "[-0.01, 12.35]");
  CHECK(printed(Bounds(0.5, 1000), 6) == "[0.5, 1000]");
  CHECK(printed(Bounds(0.1), 6) == "[0.1, 0.100001]");  // The double is above one tenth.
  CHECK(printed(Bounds(999999.5), 6) == "[999999, 1e+06]");
  CHECK(printed(Bounds(0, HUGE_VAL), 6) == "[0, inf]");
  CHECK(printed(4 * atan(popgrad::Interval<Binary128>(1)), 30) ==
        "[3.14159265358979323846264338327, 3.14159265358979323846264338328]");
  int precision = 0;
  for (const Bounds& x : random_intervals<double>(300, 1022, 7)) {
    Mpfi parsed;
    REQUIRE(mpfi_set_str(parsed.get(), printed(x, 1 + precision++ % 20).c_str(), 10) == 0);
    CHECK(parsed.contains(Mpfi(x)));
  }
}

TEST_CASE("The sums over pairs enclose their values in 128 bits tightly, at parallel and opposite neurons too") {
  for (const double angle : support::edge_angles) {
    Eigen::MatrixXd students = support::gaussian(3, 2, 8);
    const Eigen::MatrixXd teachers = Eigen::MatrixXd::Identity(3, 2);
    students.col(0) << 0.7 * std::cos(angle), 0.7 * std::sin(angle), 0;
    const auto values = [&](auto zero) {
      using Scalar = decltype(zero);
      const auto residual = popgrad::detail::plain_residual<Scalar>(students.cast<Scalar>(), teachers.cast<Scalar>());
      popgrad::Vector<Scalar> all(43);
      all << popgrad::detail::summed_loss(residual), popgrad::detail::summed_gradient(residual).reshaped(),
          popgrad::detail::summed_hessian(residual).reshaped();
      return all;
    };
    const auto enclosed = values(Bounds());
    const auto precise = values(Binary128());
    for (Eigen::Index i = 0; i < enclosed.size(); ++i) {
      CAPTURE(angle, i, enclosed(i), precise(i));
      CHECK((enclosed(i).lower() <= precise(i) + 1e-35 && precise(i) - 1e-35 <= enclosed(i).upper()));
      CHECK(enclosed(i).width() < 1e-12);
    }
  }
}
