/// Means under logistic noise, from a Fourier series of the activation with a proved remainder: see "Logistic noise" in
/// docs/enclosures.md.
///
/// σ is F or F′, where F = tilt · z + bend · (|z| ∗ g) for an even g of mass 1. Repeating g with the period P changes F
/// only beyond |z| ≈ P, and makes it a quadratic plus a sum of waves, whose Gaussian means are exponentials.
#pragma once

#include "popgrad/certify/enclosures/tables.hpp"

namespace popgrad::detail {

/// The periodic form σ̃ of one neuron's activation. Its wave k has the frequency ω = k · spacing.
template <class Real>
class Waves {
 public:
  using Bounds = Interval<Real>;

  Bounds spacing;
  std::vector<Bounds> quadratic;  ///< the means of the derivatives of the quadratic part
  Matrix<Bounds> real;            ///< entry (n, k) belongs to the n-th derivative of wave k, at the mean of z
  Matrix<Bounds> imaginary;
  std::vector<Bounds> sizes;  ///< bounds on the waves k and −k together, and on their derivatives up to `order`
  std::vector<Bounds> tails;  ///< the sum of all sizes after k, to infinity
  Bounds alias;               ///< a bound on the root mean square of σ̃⁽ⁿ⁾ − σ⁽ⁿ⁾, for n up to `last`
  Bounds norm;                ///< on that of σ⁽ⁿ⁾, for n up to `order`

  /// The errors are about 2^−bits. A sharp ramp allows no derivative after the first, and gets the frequencies up to
  /// `highest`.
  Waves(const NeuronLaw<Real>& z, int order, int last, int bits, double highest = 0)
      : z_(z), shift_(z.form->ramp.shape == BlurredRamp::Shape::step ? 1 : 0), last_(last) {
    const double spread = std::sqrt(static_cast<double>(z.variance.upper()));
    const auto height = static_cast<double>(abs(z.mean).upper());
    const double scale = z.is_sharp() ? spread / 8 : z.form->ramp.scale;
    if (!(scale > 0 && is_finite(spread + height))) return;
    scale_ = scale;
    const Bounds reach = abs(z.mean) + sqrt(z.variance);
    norm = abs(z.tilt()) * (1 + reach) + 4 * abs(z.bend()) * growth(order) * (reach / scale + 4);

    const double exponent = 0.7 * bits + 4 + std::log(static_cast<double>((growth(last) * norm).upper() + 1));
    const double decay = (std::min)(0.9, scale * std::sqrt(exponent) / spread);
    const double period = height + decay / scale * spread * spread + exponent * scale / decay;
    if (!is_finite(period)) return;
    period_ = period;
    spacing = 4 * half_pi<Real>() / period_;
    const Bounds rate = Bounds(decay) / scale;
    alias = 20 * abs(z.bend()) * growth(last) * (5 + 1 / Bounds(decay)) *
            exponential(rate * (abs(z.mean) + rate * z.variance - period_)) / (1 - exponential(-rate * period_));

    const double wanted = highest / static_cast<double>(spacing.lower()) + 8;
    int count = wanted < most_waves ? static_cast<int>(wanted) : most_waves;
    while (!z.is_sharp() && count < most_waves && !(beyond(count, last) < half_to_the<Real>(bits + 8)))
      count += count / 8;
    if (count < most_waves) set_waves(count, order);
  }

  /// False if it would take too many waves.
  bool is_known() const { return !sizes.empty(); }
  int count() const { return static_cast<int>(sizes.size()) - 1; }

  /// The means of the derivatives of the waves' sum, up to `last`. The ramp must not be sharp.
  std::vector<Bounds> wave_means() const {
    std::vector<Bounds> means(last_ + 1, plus_or_minus(beyond(count(), last_)));
    for (int k = count(); k > 0; --k) {
      const Bounds damping = 2 * exponential(-z_.variance * square(spacing * k) / 2);
      for (int n = 0; n <= last_; ++n) means[n] += real(n, k) * damping;
    }
    return means;
  }

 private:
  static constexpr int most_waves = 1 << 16;

  /// A bound on n! scale¹⁻ⁿ, for the derivatives of F that those of σ up to `order` are.
  Bounds growth(int order) const {
    Bounds product = greater(scale_, Bounds(1));
    for (int n = 1; n <= order + shift_; ++n) product *= n * greater(1 / scale_, Bounds(1));
    return product;
  }

  bool is_gelu() const { return z_.form->ramp.shape == BlurredRamp::Shape::gelu; }

  /// ĝ(ω). For σ = z R′ it is r − ω r′, where r is that of the noise.
  Bounds transform(const Bounds& frequency) const {
    if (z_.is_sharp()) return 1;
    const Bounds y = scale_ * frequency;
    if (!z_.is_logistic()) return exponential(-square(y) / 2) * (is_gelu() ? 1 + square(y) : Bounds(1));
    const Bounds x = 2 * half_pi<Real>() * y;
    const Bounds tiny = exponential(-x);
    const Bounds ratio = x / (1 - square(tiny));
    return 2 * tiny * ratio * (is_gelu() ? ratio * (1 + square(tiny)) : Bounds(1));
  }

  /// ∫ z² g.
  Bounds second_moment() const {
    if (z_.is_sharp()) return 0;
    const Bounds variance = square(scale_) * (z_.is_logistic() ? 4 * square(half_pi<Real>()) / 3 : Bounds(1));
    return is_gelu() ? -variance : variance;
  }

  /// Of the waves k and −k together and their derivatives up to `order`, if |ĝ| is at most `size`.
  Bounds size_of(int k, int order, const Bounds& size) const {
    Bounds product = 4 * abs(z_.bend()) * size / (period_ * square(spacing * k));
    for (int n = 0; n < order + shift_; ++n) product *= 1 + spacing * k;
    return product;
  }

  /// The sum of the sizes after k. With x = π scale ω, |ĝ| ≤ (1 + 2x)² e⁻ˣ, times 140 under normal noise. The sizes
  /// that this gives fall at least geometrically.
  Bounds beyond(int k, int order) const {
    const Bounds step = 2 * half_pi<Real>() * scale_ * spacing;
    const Bounds ratio = exponential(Bounds(order + shift_) / k - step);
    if (z_.is_sharp() || !(ratio < 1)) return {Real(0), infinity<Real>()};
    const Bounds size = (z_.is_logistic() ? 1 : 140) * square(1 + 2 * step * k) * exponential(-step * k);
    return hull(Bounds(), size_of(k, order, size) * ratio / (1 - ratio));
  }

  /// F̃ = tilt · z + bend · ((z² + ∫ z² g)/P + P/6 − (2/P) Σ ĝ(ω) exp(iωz)/ω²), summed over k ≠ 0.
  void set_waves(int count, int order) {
    const Bounds curve = z_.bend() / period_;
    quadratic = {z_.tilt() * z_.mean + curve * (square(z_.mean) + z_.variance + second_moment() + square(period_) / 6),
                 z_.tilt() + 2 * curve * z_.mean, 2 * curve};
    quadratic.erase(quadratic.begin(), quadratic.begin() + shift_);
    real.setZero(last_ + 1, count + 1);
    imaginary.setZero(last_ + 1, count + 1);
    sizes.resize(count + 1);
    tails.assign(count + 1, beyond(count, order));
    for (int k = count; k > 0; --k) {
      const Bounds frequency = spacing * k;
      const Bounds value = transform(frequency);
      const Bounds amplitude = -2 * curve * value / square(frequency);
      Bounds re = amplitude * cos(frequency * z_.mean);
      Bounds im = amplitude * sin(frequency * z_.mean);
      for (int n = -shift_; n <= last_; ++n) {
        if (n >= 0) real(n, k) = re;
        if (n >= 0) imaginary(n, k) = im;
        im = frequency * std::exchange(re, -frequency * im);
      }
      sizes[k] = size_of(k, order, abs(value));
      tails[k - 1] = tails[k] + sizes[k];
    }
  }

  NeuronLaw<Real> z_;
  int shift_;  ///< σ is this derivative of F
  int last_;
  Bounds scale_;
  Bounds period_;
};

/// Sums the products of two neurons' waves. That of the frequencies ω and ω′ has the mean exp(−Q/2), where Q is the
/// variance of ωz + ω′z′. Terms with Q above a cutoff are left out, and bounded.
template <class Real>
class WaveProducts {
 public:
  using Bounds = Interval<Real>;

  static double cutoff(int bits) { return (0.7 * bits + 12) / 0.45; }

  /// The second neuron must not be sharp.
  WaveProducts(const NeuronLaw<Real>& z, const Waves<Real>& own, const NeuronLaw<Real>& other_z,
               const Waves<Real>& other, const Bounds& covariance)
      : z_(z), other_z_(other_z), own_(own), other_(other), covariance_(covariance) {}

  /// Adds to the rows up to `rows`, and returns a bound on what it left out of each entry.
  Bounds add_to(PairTable<Real>& table, int rows, int order, int bits) {
    const Bounds tiny = half_to_the<Real>(bits + 4);
    // A bound on the sum over k of a wave's size times exp(−Q/20).
    const Bounds mass = z_.is_sharp() ? own_.sizes[1] * (1 + 8 / (sqrt(z_.variance) * own_.spacing)) : own_.tails[0];
    Bounds error = exponential(Bounds(cutoff(bits)) * -9 / 20) * mass * other_.tails[0];
    int limit = own_.count();
    for (int l = 1;; ++l) {
      const Bounds rest = mass * other_.tails[l - 1];
      if (l > other_.count() || rest <= tiny) return error + rest;
      const Bounds frequency = other_.spacing * l;
      const Bounds room = cutoff(bits) - (other_z_.variance - square(covariance_) / z_.variance) * square(frequency);
      if (room < 0) return error;
      const Bounds band =
          (-covariance_ * frequency / z_.variance + plus_or_minus(sqrt(room / z_.variance))) / own_.spacing;
      while (limit > 0 && own_.tails[limit - 1] * other_.sizes[l] * 64 <= tiny) --limit;
      if (!(abs(band) <= limit)) error += own_.tails[limit] * other_.sizes[l];
      const auto within = [&](const Real& k) { return static_cast<int>(std::clamp(k, Real(-limit), Real(limit))); };
      // Rounding towards 0 keeps every whole number of the band.
      const Sums sums = row(within(band.lower()), within(band.midpoint()), within(band.upper()), frequency, rows);
      for (int i = 0; i <= rows; ++i) {
        for (int j = 0; i + j <= order; ++j)
          table[i][j] += 2 * (sums.real[i] * other_.real(j, l) - sums.imaginary[i] * other_.imaginary(j, l));
      }
    }
  }

 private:
  struct Sums {
    std::array<Bounds, 5> real{};
    std::array<Bounds, 5> imaginary{};
  };

  /// The sum over k at one ω′. From the middle outward, exp(−Q/2) is a geometric sequence times a fixed Gaussian.
  Sums row(int first, int middle, int last, const Bounds& other_frequency, int rows) {
    const Bounds frequency = own_.spacing * middle;
    const Bounds slope = z_.variance * frequency + covariance_ * other_frequency;
    const Bounds peak = exponential(
        -(frequency * slope + other_frequency * (covariance_ * frequency + other_z_.variance * other_frequency)) / 2);
    Sums sums;
    for (const int side : {1, -1}) {
      const Bounds step = exponential(-side * slope * own_.spacing);
      Bounds geometric = side > 0 ? peak : peak * step;
      for (int k = side > 0 ? middle : middle - 1; k >= first && k <= last; k += side) {
        const Bounds factor = geometric * gaussian(std::abs(k - middle));
        for (int i = 0; i <= rows; ++i) {
          sums.real[i] += own_.real(i, std::abs(k)) * factor;
          sums.imaginary[i] += (k < 0 ? -own_.imaginary(i, -k) : own_.imaginary(i, k)) * factor;
        }
        geometric *= step;
      }
    }
    return sums;
  }

  const Bounds& gaussian(int steps) {
    for (auto m = static_cast<int>(gaussians_.size()); m <= steps; ++m)
      gaussians_.push_back(exponential(-z_.variance * square(own_.spacing * m) / 2));
    return gaussians_[steps];
  }

  NeuronLaw<Real> z_;
  NeuronLaw<Real> other_z_;
  const Waves<Real>& own_;
  const Waves<Real>& other_;
  Bounds covariance_;
  std::vector<Bounds> gaussians_;
};

}  // namespace popgrad::detail
