/// Chooses how the averages are computed, from the forms of the activations and from which biases there are.
#pragma once

#include "popgrad/sgd/averages/biased_ramp.hpp"
#include "popgrad/sgd/averages/erf.hpp"
#include "popgrad/sgd/averages/polynomial.hpp"
#include "popgrad/sgd/averages/quadrature.hpp"
#include "popgrad/sgd/averages/ramp.hpp"

namespace popgrad::detail {

/// The averages that a caller reads, besides `curvature` and `slopes`. A method may leave out the others.
struct Wanted {
  bool value = false;
  bool slope = false;
  bool squares = true;
};

template <class Real>
class AveragingMethod {
 public:
  /// The activations must outlive it. Its errors are in the name of `function`.
  AveragingMethod(const char* function, const AnyActivation<Real>& student, const AnyActivation<Real>& teacher,
                  Wanted wanted)
      : function_(function), student_(student), teacher_(teacher), wanted_(wanted) {}

  bool is_quadrature() const { return reads_neurons() && !is_ramps(); }

  /// Whether the law needs a factor of its covariance.
  bool reads_neurons() const { return !is_erf() && !is_polynomial(); }

  /// The rounding error of an average, as a share of the size of its terms.
  Real precision(bool uses_mean_output) const {
    return (is_quadrature() || uses_mean_output ? 16 : 1) * epsilon<Real>();
  }

  /// E[e − constant].
  Real mean_output(const ErrorLaw<Real>& law) const {
    if (has_overflowed(law)) return std::numeric_limits<Real>::quiet_NaN();
    return naming_failures([&] { return TabulatedLaw<Real>(law, student_, teacher_).mean_output(); });
  }

  /// They are NaN if the law has overflowed.
  ErrorAverages<Real> operator()(const ErrorLaw<Real>& law) const {
    if (is_erf()) return erf_averages(law, wanted_.value);
    if (is_polynomial()) return PolynomialAverages<Real>(law, student_.polynomial, teacher_.polynomial)();
    if (has_overflowed(law)) return overflowed(law);
    if (is_quadrature())
      return naming_failures([&] { return quadrature_averages(law, student_, teacher_, wanted_.squares); });
    if (wanted_.slope || !wanted_.squares || law.is_centred || law.constant != 0 || !law.means.isZero(0)) {
      return BiasedRampAverages<Real>(law, student_, teacher_)(wanted_.squares);
    }
    return RampAverages<Real>(law, student_.ramp, teacher_.ramp)();
  }

 private:
  bool is_erf() const { return student_.is_erf() && teacher_.is_erf(); }
  bool is_polynomial() const { return student_.is_polynomial() && teacher_.is_polynomial(); }
  bool is_ramps() const { return student_.is_homogeneous() && teacher_.is_homogeneous(); }

  static bool has_overflowed(const ErrorLaw<Real>& law) {
    return !law.covariance.allFinite() || !law.means.allFinite();
  }

  static ErrorAverages<Real> overflowed(const ErrorLaw<Real>& law) {
    ErrorAverages<Real> averages(law);
    averages.slopes.setConstant(std::numeric_limits<Real>::quiet_NaN());
    return averages;
  }

  template <class Compute>
  std::invoke_result_t<Compute> naming_failures(const Compute& compute) const {
    try {
      return compute();
    } catch (const QuadratureFailure& failure) {
      throw_domain_error(function_, failure.what(), " where the pre-activations lie");
    }
  }

  const char* function_;
  const AnyActivation<Real>& student_;
  const AnyActivation<Real>& teacher_;
  Wanted wanted_;
};

}  // namespace popgrad::detail
