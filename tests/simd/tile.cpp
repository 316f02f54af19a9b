#include <numeric>
#include <popgrad/core/team.hpp>
#include <popgrad/simd/erf_lanes.hpp>

#include "support/catch.hpp"
#include "support/tile_error.hpp"

namespace {

/// A vector of any width in plain loops, so that the tile's indexing for AVX-512 is tested on every CPU.
template <class ScalarType, int Size>
struct PlainLanes {
  using Scalar = ScalarType;
  static constexpr int size = Size;
  std::array<Scalar, Size> lanes;

  template <class LaneOf>
  [[gnu::noinline]] static PlainLanes each(const LaneOf& lane_of) {
    PlainLanes result{};
    for (int i = 0; i < Size; ++i) result.lanes[i] = lane_of(i);
    return result;
  }

  static PlainLanes all(Scalar value) {
    return each([&](int) { return value; });
  }
  static PlainLanes load(const Scalar* from) {
    return each([&](int i) { return from[i]; });
  }
  static PlainLanes load_once(const Scalar* from) { return load(from); }
  static void transpose(PlainLanes (&square)[Size]) {
    for (int i = 0; i < Size; ++i) {
      for (int j = 0; j < i; ++j) std::swap(square[i].lanes[j], square[j].lanes[i]);
    }
  }
  void store(Scalar* to) const { std::copy(lanes.begin(), lanes.end(), to); }
  Scalar sum() const { return std::accumulate(lanes.begin(), lanes.end(), Scalar(0)); }

  using Ref = const PlainLanes&;
  friend PlainLanes operator+(Ref a, Ref b) {
    return each([&](int i) { return a.lanes[i] + b.lanes[i]; });
  }
  friend PlainLanes operator-(Ref a, Ref b) {
    return each([&](int i) { return a.lanes[i] - b.lanes[i]; });
  }
  friend PlainLanes operator*(Ref a, Ref b) {
    return each([&](int i) { return a.lanes[i] * b.lanes[i]; });
  }
  friend PlainLanes larger(Ref a, Ref b) {
    return each([&](int i) { return std::max(a.lanes[i], b.lanes[i]); });
  }
  friend PlainLanes sqrt(Ref a) {
    return each([&](int i) { return std::sqrt(a.lanes[i]); });
  }
  friend PlainLanes abs(Ref a) {
    return each([&](int i) { return std::abs(a.lanes[i]); });
  }
  friend PlainLanes multiply_add(Ref a, Ref b, Ref c) { return a * b + c; }
  friend PlainLanes times_sign(Ref a, Ref b) {
    return each([&](int i) { return std::signbit(b.lanes[i]) ? -a.lanes[i] : a.lanes[i]; });
  }
};

}  // namespace

TEMPLATE_TEST_CASE("The vector kernel gives the angle and its sine to a few epsilon", "", float, double) {
  using Vec = popgrad::detail::Lanes<TestType>;
  const double eps = std::numeric_limits<TestType>::epsilon();
  long double worst = 0;
  for (int n = -20001; n <= 20001; ++n) {
    // The two ends lie beyond ±1, as a rounded cosine can.
    const auto cosine =
        static_cast<TestType>(std::abs(n) > 20000 ? (1 + 2 * eps) * n / 20001 : std::sin(n * support::pi / 40000));
    const auto pull = popgrad::detail::ReluTileKernel<TestType>::pull(Vec::all(cosine));
    const long double clamped = std::clamp<long double>(cosine, -1, 1);
    const long double error = std::abs(pull.other.sum() / Vec::size - std::acos(-clamped)) +
                              std::abs(pull.self.sum() / Vec::size - std::sqrt((1 - clamped) * (1 + clamped)));
    REQUIRE(error == error);
    worst = std::max(worst, error);
  }
  CHECK(worst <= 8 * eps);
}

TEMPLATE_TEST_CASE("The vector arcsine keeps its relative accuracy, whatever the other lanes hold", "", double, float) {
  using Vec = popgrad::detail::Lanes<TestType>;
  for (int n = -1100; n <= 1100; ++n) {
    const auto sine = static_cast<TestType>(std::abs(n) > 1000 ? std::ldexp(n, 990 - std::abs(n) - 5) : n / 1000.0);
    std::array<TestType, Vec::size> lanes{};
    std::array<TestType, 2> found{};
    for (const int beside : {0, 1}) {
      lanes.fill(static_cast<TestType>(beside));
      lanes[0] = sine;
      popgrad::detail::arcsine(Vec::load(lanes.data())).store(lanes.data());
      found[beside] = lanes[0];
    }
    const long double wanted = std::asin(static_cast<long double>(sine));
    CAPTURE(sine);
    REQUIRE(found[0] == found[1]);
    REQUIRE(std::abs(found[0] - wanted) <= 8 * std::numeric_limits<TestType>::epsilon() * std::abs(wanted));
  }
}

TEST_CASE("The vector exponential keeps its relative accuracy over its whole range") {
  using Vec = popgrad::detail::Lanes<double>;
  for (int n = -7000; n <= 7000; ++n) {
    const double x = n / 10.0;
    const double found = popgrad::detail::exponential(Vec::all(x)).sum() / Vec::size;
    CAPTURE(x);
    REQUIRE(std::abs(found / std::exp(static_cast<long double>(x)) - 1) <= 4 * std::numeric_limits<double>::epsilon());
  }
}

TEST_CASE("The tile agrees with the plain sum over pairs") {
  CHECK(support::worst_tile_error<popgrad::detail::Lanes<double>>() <= 64);
  CHECK(support::worst_tile_error<popgrad::detail::Lanes<float>>() <= 64);
}

TEST_CASE("The tile agrees with the plain sum over pairs at the vector widths of AVX-512") {
  CHECK(support::worst_tile_error<PlainLanes<double, 8>>() <= 64);
  CHECK(support::worst_tile_error<PlainLanes<float, 16>>() <= 64);
}

TEST_CASE("The gradient of a large problem has the same bits on one thread as on all") {
  const Eigen::MatrixXd students = support::gaussian(30, 700, 1);
  const Eigen::MatrixXd teachers = support::gaussian(30, 200, 2);
  const Eigen::MatrixXd on_all = popgrad::gradient(students, teachers);
  [[maybe_unused]] const popgrad::detail::OneThreadOnly one;
  CHECK(support::distance(popgrad::gradient(students, teachers), on_all) == 0);
}

TEST_CASE("Equal students get equal gradients to the last bit, so descent keeps them equal") {
  const Eigen::MatrixXd gradient =
      popgrad::gradient(support::gaussian(7, 1, 1).replicate(1, 50), support::gaussian(7, 9, 2));
  CHECK(support::distance(gradient, gradient.col(0).replicate(1, 50)) == 0);
}
