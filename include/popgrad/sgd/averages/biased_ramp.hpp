/// The averages for ramps with biases: σ(z) = z σ′(z), with σ′(z) = leak + jump · H(z) for the step H.
///
/// The error is a linear form L, of the leaks and the constant, plus Σ top(p) jump(p) z_p H(z_p). So each square is a
/// sum of second moments on the orthants of up to four different neurons.
#pragma once

#include <bitset>

#include "popgrad/kernel/pair/ramp.hpp"
#include "popgrad/sgd/averages/error_averages.hpp"
#include "popgrad/sgd/averages/orthant_moments.hpp"

namespace popgrad::detail {

template <class Real>
class BiasedRampAverages {
 public:
  BiasedRampAverages(const ErrorLaw<Real>& law, const AnyActivation<Real>& student, const AnyActivation<Real>& teacher)
      : law_(law),
        count_(law.top.size()),
        unit_(polar(law.neurons)),
        leaks_(count_),
        jumps_(count_),
        heights_(count_),
        shares_(count_),
        ramps_(count_),
        angles_(static_cast<std::size_t>(count_ * count_)) {
    for (Index p = 0; p < count_; ++p) {
      const AnyActivation<Real>& sigma = p < law.students ? student : teacher;
      // A neuron that never reaches its kink is linear.
      const bool turns = std::abs(law.means(p)) < normal_horizon<Real>() * unit_.norms(p);
      leaks_(p) = turns ? sigma.ramp.leak : sigma.derivative(law.means(p));
      jumps_(p) = turns ? 1 - sigma.ramp.leak : 0;
      heights_(p) = turns ? law.means(p) / unit_.norms(p) : 0;
      shares_(p) = normal_cdf(heights_(p));
      ramps_(p) = law.means(p) * shares_(p) + unit_.norms(p) * normal_density(heights_(p));
      for (Index q = 0; q <= p; ++q) {
        angles_[p * count_ + q] = angles_[q * count_ + p] =
            angle_between(unit_.directions.col(p), unit_.directions.col(q));
      }
    }
    amplitudes_ = law.top.cwiseProduct(jumps_);
    const Vector<Real> weights = law.neurons.lazyProduct(law.top.cwiseProduct(leaks_));
    linear_overlaps_ = unit_.directions.transpose().lazyProduct(weights);
    linear_variance_ = weights.squaredNorm();
    const Real steps = amplitudes_.dot(ramps_);
    linear_mean_ = law.is_centred ? -steps : law.constant + law.top.cwiseProduct(leaks_).dot(law.means);
    mean_ = linear_mean_ + steps;
  }

  ErrorAverages<Real> operator()(bool needs_squares) {
    ErrorAverages<Real> averages(law_);
    for (Index i = 0; i < law_.students; ++i) set_first_order(i, averages);
    if (!needs_squares) return averages;
    on_steps_.setZero(law_.students + 1, law_.students + 1);
    std::array<Index, 4> neurons{};
    add_sets(neurons, 0);
    const Index none = law_.students;
    for (Index i = 0; i < law_.students; ++i) {
      for (Index k = 0; k <= i; ++k) {
        averages.squares(i, k) =
            leaks_(i) * (leaks_(k) * on_steps_(none, none) + jumps_(k) * on_steps_(k, none)) +
            jumps_(i) * (leaks_(k) * on_steps_(i, none) + jumps_(k) * on_steps_(k, k < i ? i : none));
      }
    }
    return averages;
  }

 private:
  using Moments = OrthantMoments<Real>;

  const Angle<Real>& angle(Index p, Index q) const { return angles_[p * count_ + q]; }

  void set_first_order(Index i, ErrorAverages<Real>& averages) const {
    const Real norm = unit_.norms(i);
    const Real density = normal_density(heights_(i));
    // The means of e times H(zᵢ), zᵢ H(zᵢ), |uᵢ| δ(zᵢ) and zᵢ, at first of L alone.
    Real on_step = linear_mean_ * shares_(i) + linear_overlaps_(i) * density;
    Real on_ramp = linear_mean_ * ramps_(i) + linear_overlaps_(i) * norm * shares_(i);
    Real on_kink = density * (linear_mean_ - linear_overlaps_(i) * heights_(i));
    Real on_line = law_.means(i) * mean_;
    for (Index p = 0; p < count_; ++p) {
      const Real mean_slope = leaks_(p) + jumps_(p) * shares_(p);
      on_line += norm * unit_.norms(p) * angle(i, p).cosine * law_.top(p) * mean_slope;
      averages.slopes(i, p) = leaks_(i) * mean_slope + jumps_(i) * shares_(i) * leaks_(p);
      if (jumps_(i) == 0 || jumps_(p) == 0) continue;
      const RampPair<Real> pair = ramp_pair<Real>(
          {norm, law_.means(i), unit_.norms(p), law_.means(p), angle(i, p).cosine, angle(i, p).sine}, 0);
      averages.slopes(i, p) += jumps_(i) * jumps_(p) * pair.slopes;
      on_step += amplitudes_(p) * pair.slope();
      on_ramp += amplitudes_(p) * pair.value();
      on_kink += amplitudes_(p) * pair.kink();
    }
    averages.value(i) = leaks_(i) * on_line + jumps_(i) * on_ramp;
    averages.slope(i) = leaks_(i) * mean_ + jumps_(i) * on_step;
    if (jumps_(i) != 0) averages.curvature(i) = jumps_(i) * on_kink / norm;
  }

  /// Adds the set of the first `size` neurons, and those that extend it. At most two of a set are teachers.
  void add_sets(std::array<Index, 4>& neurons, int size) {
    add_set(neurons, size);
    if (size == 4 || (size >= 2 && neurons[size - 2] >= law_.students)) return;
    if (size == 3) allow_interrupt();
    for (Index p = size > 0 ? neurons[size - 1] + 1 : 0; p < count_; ++p) {
      neurons[size] = p;
      if ((p < law_.students ? jumps_(p) : amplitudes_(p)) != 0) add_sets(neurons, size + 1);
    }
  }

  /// The forms are the terms of these neurons in e, without their steps, and then L.
  typename Moments::Products moments_of(const std::array<Index, 4>& neurons, int size) const {
    Moments set;
    set.size = size;
    set.means[size] = linear_mean_;
    set.covariances[Moments::place(size, size)] = linear_variance_;
    const auto length = [&](Index p) { return amplitudes_(p) * unit_.norms(p); };
    Real closest = 1;
    for (int r = 0; r < size; ++r) {
      const Index p = neurons[r];
      set.heights[r] = heights_(p);
      set.means[r] = amplitudes_(p) * law_.means(p);
      set.overlaps[r][size] = linear_overlaps_(p);
      set.covariances[Moments::place(size, r)] = length(p) * linear_overlaps_(p);
      for (int s = 0; s < size; ++s) {
        const Index q = neurons[s];
        const Angle<Real>& between = set.angles[r][s] = angle(p, q);
        set.overlaps[r][s] = length(q) * between.cosine;
        if (s <= r) set.covariances[Moments::place(r, s)] = length(p) * length(q) * between.cosine;
        // Two steps at the distance θ differ by θ, and a step against a ramp by θ².
        const Real distance = std::hypot(between.sine, heights_(p) - between.cosine * heights_(q));
        if (s < r && distance > (p < law_.students ? 1e-14 : 1e-7)) closest = std::min(closest, distance);
      }
    }
    return set.moments(closest);
  }

  /// A product of two terms of e, times the steps of some students, belongs here if it has the steps of the whole set.
  void add_set(const std::array<Index, 4>& neurons, int size) {
    const typename Moments::Products moments = moments_of(neurons, size);
    const unsigned whole = (1U << size) - 1;
    for (unsigned steps = 0; steps <= whole; ++steps) {
      if (std::bitset<4>(steps).count() > 2) continue;
      std::array<Index, 2> students{law_.students, law_.students};
      bool has_teacher = false;
      for (int r = 0, n = 0; r < size; ++r) {
        if ((steps >> r & 1U) == 0) continue;
        students[n++] = neurons[r];
        has_teacher = has_teacher || neurons[r] >= law_.students;
      }
      for (int f = 0; f <= size && !has_teacher; ++f) {
        for (int g = 0; g <= f; ++g) {
          if (((steps | 1U << f | 1U << g) & whole) != whole) continue;
          on_steps_(students[0], students[1]) += (g < f ? 2 : 1) * moments[Moments::place(f, g)];
        }
      }
    }
  }

  const ErrorLaw<Real>& law_;
  Index count_;
  Polar<Real> unit_;
  Vector<Real> leaks_;
  Vector<Real> jumps_;
  Vector<Real> heights_;     ///< mean over norm
  Vector<Real> shares_;      ///< E H(z_p)
  Vector<Real> ramps_;       ///< E z_p H(z_p)
  Vector<Real> amplitudes_;  ///< top weight times jump
  std::vector<Angle<Real>> angles_;
  Vector<Real> linear_overlaps_;  ///< Cov(L, z_p) / |u_p|
  Real linear_variance_ = 0;
  Real linear_mean_ = 0;
  Real mean_ = 0;          ///< E e
  Matrix<Real> on_steps_;  ///< E[H(z_k) H(zᵢ) e²] for k < i. The last index stands for no step
};

}  // namespace popgrad::detail
