/// An activation, as every call reads it: its values, and the form from which its Gaussian integrals follow.
#pragma once

#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "popgrad/core/checks.hpp"
#include "popgrad/kernel/pair/appell_sum.hpp"
#include "popgrad/kernel/pair/kink_search.hpp"

namespace popgrad::detail {

/// Whether σ(−z) is σ(z), −σ(z) or neither.
enum class Parity { none, even, odd };

/// R(z) = E ρ(z + scale · ξ), where the ramp ρ(z) is z above 0 and leak · z below, and ξ is standard noise.
/// With the noise's distribution function F, which is Φ(x) or 1/(1 + e⁻ˣ), R′(z) = leak + (1 − leak) F(z/scale).
///
///     shape   normal noise        logistic noise
///     ramp    Relu, Abs (scale 0) Softplus
///     step    Erf (leak −1)       Sigmoid (leak 0), Tanh (leak −1, scale ½)
///     gelu    Gelu                Silu
///
/// So a step need not be odd: σ(z) + σ(−z) = 1 + leak. The other two shapes have σ(z) − σ(−z) = (1 + leak) z.
struct BlurredRamp {
  enum class Shape {
    ramp,  ///< σ = R
    step,  ///< σ = R′
    gelu   ///< σ = z R′. That is R − scale² R″ under normal noise, but not under logistic noise
  };
  enum class Noise { normal, logistic };

  double leak = 0;
  Shape shape = Shape::ramp;
  Noise noise = Noise::normal;
  double scale = 0;
  double slope_at_zero = leak;  ///< what ρ′(0) is taken to be
};

/// What is known of an activation besides its values. Every formula and fast path is chosen by this, never by a name.
struct ActivationForm {
  enum class Family {
    own,           ///< nothing is known, so its integrals come from quadrature
    ramp,          ///< ρ itself. It has a kink, and a neuron can be rescaled against its top weight
    blurred_ramp,  ///< smooth
    polynomial
  };

  std::string name = "own activation";
  Family family = Family::own;
  Parity parity = Parity::none;
  BlurredRamp ramp{};
  AppellSum polynomial{};
  /// The z at which σ is not smooth, ascending: {0} for a ramp, and none for the other built-in ones. A user's are
  /// those that it lists and those that a search finds, which need not be all.
  std::vector<double> kinks{};
  /// σ′ just above each kink less σ′ just below, which may be 0. So σ″ = second_derivative + Σ jump · δ(z − kink).
  std::vector<double> jumps{};
  double size = 1;         ///< about the largest |σ| near 0, to which the rounding errors of its values are relative
  bool overflows = false;  ///< whether σ fails far from 0, where it is then evaluated only if a neuron reaches there

  bool is_own() const { return family == Family::own; }
  bool is_homogeneous() const { return family == Family::ramp; }
  bool is_polynomial() const { return family == Family::polynomial; }
  bool is_relu() const { return is_homogeneous() && ramp.leak == 0; }

  /// Whether it is erf(z/√2), whose overlap without biases is an arcsine.
  bool is_erf() const {
    return family == Family::blurred_ramp && ramp.shape == BlurredRamp::Shape::step &&
           ramp.noise == BlurredRamp::Noise::normal && ramp.leak == -1 && ramp.scale == 1;
  }

  /// The power p if σ(tz) = tᵖ σ(z) for t > 0, and otherwise 0.
  int scaling_power() const {
    if (is_homogeneous()) return 1;
    const std::vector<double>& coefficients = polynomial.coefficients;
    const auto is_set = [](double each) { return each != 0; };
    if (std::count_if(coefficients.begin(), coefficients.end(), is_set) != 1) return 0;
    const auto degree = std::find_if(coefficients.begin(), coefficients.end(), is_set) - coefficients.begin();
    return degree == 1 || polynomial.variance == 0 ? static_cast<int>(degree) : 0;
  }

  /// Two of a user's are never known to be the same.
  bool is_same_as(const ActivationForm& other) const {
    return !is_own() && name == other.name && ramp.leak == other.ramp.leak;
  }

  std::string description() const {
    return is_homogeneous() && ramp.leak != 0 ? concatenate(name, " of slope ", ramp.leak) : name;
  }

  /// `argument` is what the message calls the activation.
  void check(const char* function, const char* argument) const {
    if (!is_finite(ramp.leak)) throw_domain_error(function, argument, ".slope is ", ramp.leak, "; it must be finite");
    if (is_polynomial()) polynomial.check(function, argument);
    for (std::size_t n = 0; n < kinks.size(); ++n) {
      if (is_finite(kinks[n])) continue;
      throw_domain_error(function, argument, ".kinks[", n, "] is ", kinks[n], "; it must be finite");
    }
  }
};

inline ActivationForm ramp_form(std::string name, const BlurredRamp& ramp, Parity parity = Parity::none) {
  return {std::move(name), ActivationForm::Family::ramp, parity, ramp, {}, {0}, {1 - ramp.leak}};
}

/// An activation for which each call is costly specialises this, to take the whole array at once.
template <class Activation>
struct OnArrays {
  template <class Scalar>
  static Points<Scalar> evaluate(const Activation& activation, int order, Points<Scalar> points) {
    for (Scalar& z : points) {
      z = order == 0   ? Scalar(activation.value(z))
          : order == 1 ? Scalar(activation.derivative(z))
                       : Scalar(activation.second_derivative(z));
    }
    return points;
  }
};

template <class Activation, class Scalar, class = void>
inline constexpr bool is_activation = false;

template <class Activation, class Scalar>
inline constexpr bool
    is_activation<Activation, Scalar,
                  std::void_t<decltype(std::declval<const Activation&>().value(std::declval<Scalar>())),
                              decltype(std::declval<const Activation&>().derivative(std::declval<Scalar>())),
                              decltype(std::declval<const Activation&>().second_derivative(std::declval<Scalar>()))>> =
        true;

template <class Activation, class = void>
inline constexpr bool lists_kinks = false;

template <class Activation>
inline constexpr bool
    lists_kinks<Activation, std::void_t<decltype(std::begin(std::declval<const Activation&>().kinks))>> = true;

/// The form of a user's activation. Kinks that are not finite are kept for `check` to name.
template <class Scalar>
ActivationForm own_form(const Sampler<Scalar>& at, const Scalar& rounding, std::vector<Scalar> listed) {
  ActivationForm form;
  form.kinks = std::move(listed);
  if (!std::all_of(form.kinks.begin(), form.kinks.end(), is_finite<Scalar>)) return form;
  const KinkSearch<Scalar> search(at, rounding);
  form.kinks = search.kinks(form.kinks);
  form.jumps = search.jumps(form.kinks);
  form.size = search.size();
  form.overflows = search.overflows();
  return form;
}

/// Each built-in activation specialises this. A class that derives from one is a user's own.
template <class Activation>
ActivationForm form_of([[maybe_unused]] const Activation& activation) {
  if constexpr (is_activation<Activation, double>) {
    std::vector<double> listed;
    if constexpr (lists_kinks<Activation>) {
      for (const auto& kink : activation.kinks) listed.push_back(static_cast<double>(kink));
    }
    const auto at = [&](int order, Points<double> z) {
      return OnArrays<Activation>::evaluate(activation, order, std::move(z));
    };
    const bool has_floats = std::is_same_v<decltype(activation.value(std::declval<double>())), float>;
    return own_form<double>(at, has_floats ? epsilon<float>() : epsilon<double>(), std::move(listed));
  } else {
    return {};
  }
}

/// Any activation behind one type, so that all that reads it is compiled once for each scalar.
template <class Scalar>
struct AnyActivation : ActivationForm {
  std::function<Scalar(const Scalar&)> value;
  std::function<Scalar(const Scalar&)> derivative;
  Sampler<Scalar> at;
  /// For floats, the same in doubles. A user's activation may have only the digits of a float, and has none.
  std::shared_ptr<const AnyActivation<double>> in_doubles;

  template <class Activation>
  AnyActivation(const Activation& activation)
      : ActivationForm(form_of(activation)),
        value([activation](const Scalar& z) { return Scalar(activation.value(z)); }),
        derivative([activation](const Scalar& z) { return Scalar(activation.derivative(z)); }),
        at([activation](int order, Points<Scalar> z) {
          return OnArrays<Activation>::evaluate(activation, order, std::move(z));
        }) {
    static_assert(is_activation<Activation, Scalar>,
                  "popgrad: an activation needs the const members value(z), derivative(z) and second_derivative(z)");
    if constexpr (std::is_same_v<Scalar, float> && is_activation<Activation, double>) {
      if (!is_own()) in_doubles = std::make_shared<AnyActivation<double>>(activation);
    }
  }

  /// It keeps the digits of the other scalar.
  template <class Other>
  explicit AnyActivation(const AnyActivation<Other>& other)
      : ActivationForm(other),
        value([f = other.value](const Scalar& z) { return static_cast<Scalar>(f(Other(z))); }),
        derivative([f = other.derivative](const Scalar& z) { return static_cast<Scalar>(f(Other(z))); }),
        at([f = other.at](int order, const Points<Scalar>& z) -> Points<Scalar> {
          return f(order, z.template cast<Other>()).template cast<Scalar>();
        }) {}
};

}  // namespace popgrad::detail
