/// An activation that is linear between its kinks, such as ReLU6, has its Gaussian means in closed form.
#pragma once

#include <optional>

#include "popgrad/kernel/pair/pointwise.hpp"

namespace popgrad::detail {

/// σ′(z) = slope + Σ jump · [z > kink], over the range of one neuron.
template <class Scalar>
class BrokenLine {
 public:
  /// Nothing unless σ and σ′ have that form, to rounding, at samples all along the neuron. σ must outlive it.
  static std::optional<BrokenLine> along(const AnyActivation<Scalar>& sigma, const Scalar& bias, const Scalar& norm) {
    using std::abs;
    if (sigma.kinks.empty()) return std::nullopt;
    const Scalar reach = normal_horizon<Scalar>() / 4;
    const Points<Scalar> z = Points<Scalar>::LinSpaced(256, -reach, reach) * norm + bias;
    const Points<Scalar> values = sigma.at(0, z);
    const Points<Scalar> slopes = sigma.at(1, z);
    BrokenLine line(sigma, slopes(0));
    Scalar steepest = abs(slopes(0));
    for (std::size_t k = 0; k < sigma.kinks.size(); ++k) {
      if (Scalar(sigma.kinks[k]) < z(0)) line.slope_ -= Scalar(sigma.jumps[k]);
      steepest += Scalar(std::abs(sigma.jumps[k]));
    }
    const Scalar rounding = 16 * epsilon<Scalar>();
    const Scalar size = Scalar(sigma.size) + values.abs().maxCoeff();
    // The ramps of a long neuron cancel, if σ is bounded.
    if (rounding * steepest * norm > quadrature_tolerance<Scalar>() * size) return std::nullopt;
    for (Index n = 0; n < z.size(); ++n) {
      Scalar slope = line.slope_;
      Scalar value = values(0) + slope * (z(n) - z(0));
      for (std::size_t k = 0; k < sigma.kinks.size(); ++k) {
        const Scalar kink(sigma.kinks[k]);
        if (z(n) <= kink) continue;
        slope += Scalar(sigma.jumps[k]);
        value += Scalar(sigma.jumps[k]) * (z(n) - (std::max)(kink, z(0)));
      }
      const bool fits = abs(slope - slopes(n)) <= rounding * steepest &&
                        abs(value - values(n)) <= rounding * (size + steepest * (abs(bias) + reach * norm));
      if (!fits) return std::nullopt;
    }
    return line;
  }

  /// As `line_moments`, up to σ′, for a spread above 0. Each kink adds to σ(bias) what the noise does to its ramp.
  std::vector<HermiteTable<Scalar>> moments(const Points<Scalar>& biases, const Scalar& spread) const {
    using std::abs;
    const Points<Scalar> values = sigma_->at(0, biases);
    std::vector<HermiteTable<Scalar>> tables(biases.size(), HermiteTable<Scalar>::Zero());
    for (Index n = 0; n < biases.size(); ++n) {
      HermiteTable<Scalar>& table = tables[n];
      table(0, 0) = values(n);
      table(0, 1) = slope_;
      for (std::size_t k = 0; k < sigma_->kinks.size(); ++k) {
        const Scalar jump(sigma_->jumps[k]);
        const Scalar height = (biases(n) - Scalar(sigma_->kinks[k])) / spread;
        const Scalar tail = normal_cdf(Scalar(-abs(height)));
        const Scalar density = normal_density(height);
        table(0, 0) += jump * spread * (density - abs(height) * tail);
        table(0, 1) += jump * (height < 0 ? tail : Scalar(1 - tail));
        table(1, 1) += jump * density;
        table(2, 1) -= jump * height * density;
      }
      table(1, 0) = spread * table(0, 1);
      table(2, 0) = spread * table(1, 1);
    }
    return tables;
  }

 private:
  BrokenLine(const AnyActivation<Scalar>& sigma, const Scalar& slope) : sigma_(&sigma), slope_(slope) {}

  const AnyActivation<Scalar>* sigma_;
  Scalar slope_;
};

}  // namespace popgrad::detail
