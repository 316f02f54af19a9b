/// An activation's values and derivatives on vectors: a second copy of the formulas in kernel/, and tested against
/// them.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/simd/series/normal_lanes.hpp"

namespace popgrad::detail {

/// σ, σ′ and σ″. The compiler drops what its caller does not read.
template <class Vec>
struct Jet {
  Vec value;
  Vec slope;
  Vec bend;
};

/// 2ⁿ from 2⁵² + 1023 + n, whose last bits are that power's exponent field.
POPGRAD_INLINE Lanes<double> power_of_two(const Lanes<double>& shifted) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return {_mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(shifted.packet), 52))};
#elif defined(EIGEN_VECTORIZE_AVX2)
  return {_mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(shifted.packet), 52))};
#else
  using Vec = Lanes<double>;
  return {Eigen::internal::pldexp(Vec::all(1).packet, (shifted - Vec::all(0x1p52 + 1023)).packet)};
#endif
}

/// t = e^−|z| as the fraction 2ⁿ (Q + P)/(Q − P). That is Padé's of degree 6 for eʳ on |r| ≤ ½ ln 2, with an error of
/// 2e-19, and it can share its division with 1/(1 + t).
struct Decay {
  using Vec = Lanes<double>;

  Vec above;
  Vec below;
  Vec gap;  ///< below − above, without cancellation

  static POPGRAD_INLINE Decay at(const Vec& z) {
    const auto all = [](double value) { return Vec::all(value); };
    const Vec x = larger(times_sign(abs(z), all(-1)), all(-700));
    const Vec shifted = multiply_add(x, all(1.4426950408889634), all(0x1p52 + 1023));
    const Vec n = shifted - all(0x1p52 + 1023);
    // The first part of ln 2 is short, so that its product with n is exact.
    const Vec r = multiply_add(n, all(-1.4286068203094173e-06), multiply_add(n, all(-0.693145751953125), x));
    const Vec square = r * r;
    const Vec p = r * multiply_add(multiply_add(square, all(42), all(10080)), square, all(332640));
    const Vec q = multiply_add(multiply_add(square + all(840), square, all(75600)), square, all(665280));
    const Vec power = power_of_two(shifted);
    return {power * (q + p), q - p, (all(1) - power) * (q + p) - (p + p)};
  }
};

/// The logistic distribution at z.
struct LogisticLanes {
  using Vec = Lanes<double>;

  Vec z;
  Vec low;     ///< t/(1 + t)
  Vec high;    ///< 1/(1 + t)
  Vec spread;  ///< high − low = tanh(|z|/2)

  static POPGRAD_INLINE LogisticLanes at(const Vec& z, const Decay& t) {
    const Vec inverse = Vec::all(1) / (t.above + t.below);
    return {z, t.above * inverse, t.below * inverse, t.gap * inverse};
  }

  POPGRAD_INLINE Vec cdf() const { return if_less(z, Vec::all(0), low, high); }
  POPGRAD_INLINE Vec density() const { return low * high; }

  /// 2 cdf − 1 = tanh(z/2), which is also −density′/density.
  POPGRAD_INLINE Vec centred() const { return times_sign(spread, z); }

  /// log(1 + t) = 2 atanh u for u = t/(2 + t). Beyond t = 0.4 it is ln 2 more than that for u = (t − 1)/(t + 3).
  POPGRAD_INLINE Vec log_tail() const {
    const auto by_size = [&](const Vec& below, const Vec& beyond) {
      return if_less(low, Vec::all(0.29), below, beyond);
    };
    const Vec u = by_size(low, Vec::all(0) - spread) / (Vec::all(1) + by_size(high, high + high));
    return multiply_add(u, polynomial<twice_odd_inverses>(u * u), by_size(Vec::all(0), Vec::all(0.6931471805599453)));
  }

 private:
  static constexpr std::array<double, 12> twice_odd_inverses = [] {
    std::array<double, 12> terms{};
    for (std::size_t n = 0; n < terms.size(); ++n) terms[n] = 2 / static_cast<double>(2 * n + 1);
    return terms;
  }();
};

/// Where `activate_samples` reads and writes. A derivative that is not wanted is null.
template <class Scalar>
struct ActivationPlaces {
  Index count;     ///< whole vectors
  Scalar* values;  ///< z, and then σ
  Scalar* slopes;
  Scalar* bends;
};

/// Stores jet_of(z, start(z)). The first stage is done for many vectors before the second, since a processor overlaps
/// short chains of operations far better than long ones.
template <class Scalar, class Start, class JetOf>
POPGRAD_FLATTEN void in_two_stages(ActivationPlaces<Scalar> at, Start start, JetOf jet_of) {
  using Vec = Lanes<Scalar>;
  constexpr Index batch = 32;
  std::invoke_result_t<Start, Vec> started[batch];
  for (Index first = 0; first < at.count; first += batch * Vec::size) {
    const Index end = (std::min)(at.count, first + batch * Vec::size);
    for (Index n = first, k = 0; n < end; n += Vec::size) started[k++] = start(Vec::load(at.values + n));
    for (Index n = first, k = 0; n < end; n += Vec::size) {
      const Jet<Vec> jet = jet_of(Vec::load(at.values + n), started[k++]);
      jet.value.store(at.values + n);
      if (at.slopes != nullptr) jet.slope.store(at.slopes + n);
      if (at.bends != nullptr) jet.bend.store(at.bends + n);
    }
  }
}

template <class Scalar>
void activate_ramp(const BlurredRamp& ramp, ActivationPlaces<Scalar> at) {
  using Vec = Lanes<Scalar>;
  struct Nothing {};
  const auto nothing = [](const Vec& /*z*/) { return Nothing(); };
  const Vec zero = Vec::all(0);
  if (ramp.leak == 0) {
    return in_two_stages(at, nothing, [zero](const Vec& z, Nothing /*start*/) {
      return Jet<Vec>{larger(z, zero), if_less(zero, z, Vec::all(1), zero), zero};
    });
  }
  const Vec leak = Vec::all(Scalar(ramp.leak));
  const Vec at_zero = Vec::all(Scalar(ramp.slope_at_zero));
  in_two_stages(at, nothing, [=](const Vec& z, Nothing /*start*/) {
    const Vec slope = if_less(zero, z, Vec::all(1), if_less(z, zero, leak, at_zero));
    return Jet<Vec>{slope * z, slope, zero};
  });
}

/// Returns false for a blurred ramp that has no formula here.
template <class Scalar>
bool activate_blurred(const BlurredRamp& ramp, ActivationPlaces<Scalar> places) {
  using Vec = Lanes<Scalar>;
  using Shape = BlurredRamp::Shape;
  const auto is = [&](BlurredRamp::Noise noise, Shape shape, double leak, double scale) {
    return ramp.noise == noise && ramp.shape == shape && ramp.leak == leak && ramp.scale == scale;
  };
  const auto logistic = BlurredRamp::Noise::logistic;
  const auto normal = BlurredRamp::Noise::normal;
  const auto decay = [](const Vec& z) { return Decay::at(z); };
  const auto bell = [](const Vec& z) { return NormalLanes<Vec>::at(z); };
  if (is(logistic, Shape::step, -1, 0.5)) {
    const auto twice = [](const Vec& z) { return Decay::at(z + z); };
    in_two_stages(places, twice, [](const Vec& z, const Decay& t) {
      const auto at = LogisticLanes::at(z, t);
      const Vec slope = Vec::all(4) * at.density();
      return Jet<Vec>{at.centred(), slope, Vec::all(-2) * at.centred() * slope};
    });
  } else if (is(logistic, Shape::step, 0, 1)) {
    in_two_stages(places, decay, [](const Vec& z, const Decay& t) {
      const auto at = LogisticLanes::at(z, t);
      return Jet<Vec>{at.cdf(), at.density(), Vec::all(0) - at.centred() * at.density()};
    });
  } else if (is(logistic, Shape::ramp, 0, 1)) {
    in_two_stages(places, decay, [](const Vec& z, const Decay& t) {
      const auto at = LogisticLanes::at(z, t);
      return Jet<Vec>{larger(z, Vec::all(0)) + at.log_tail(), at.cdf(), at.density()};
    });
  } else if (is(logistic, Shape::gelu, 0, 1)) {
    in_two_stages(places, decay, [](const Vec& z, const Decay& t) {
      const auto at = LogisticLanes::at(z, t);
      return Jet<Vec>{z * at.cdf(), at.cdf() + z * at.density(), (Vec::all(2) - z * at.centred()) * at.density()};
    });
  } else if (is(normal, Shape::step, -1, 1)) {
    in_two_stages(places, bell, [](const Vec& /*z*/, const NormalLanes<Vec>& at) {
      return Jet<Vec>{Vec::all(2) * at.centred_cdf(), Vec::all(2) * at.density, Vec::all(-2) * at.height * at.density};
    });
  } else if (is(normal, Shape::gelu, 0, 1)) {
    in_two_stages(places, bell, [](const Vec& z, const NormalLanes<Vec>& at) {
      const Vec cdf = at.cdf();
      return Jet<Vec>{z * cdf, cdf + at.height * at.density, (Vec::all(2) - at.height * at.height) * at.density};
    });
  } else {
    return false;
  }
  return true;
}

/// In lanes if the form has them for this scalar, and otherwise by the activation's own values.
template <class Scalar>
void activate_samples(const AnyActivation<Scalar>& activation, ActivationPlaces<Scalar> at) {
  if constexpr (is_vectorised<Scalar>) {
    if (activation.is_homogeneous()) return activate_ramp(activation.ramp, at);
  }
  if constexpr (std::is_same_v<Scalar, double>) {
    if (activation.family == ActivationForm::Family::blurred_ramp && activate_blurred(activation.ramp, at)) return;
  }
  const auto place = [&](Scalar* first) { return Eigen::Map<Points<Scalar>>(first, at.count); };
  if (at.bends != nullptr) place(at.bends) = activation.at(2, place(at.values));
  if (at.slopes != nullptr) place(at.slopes) = activation.at(1, place(at.values));
  place(at.values) = activation.at(0, place(at.values));
}

}  // namespace popgrad::detail
