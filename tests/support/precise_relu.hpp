/// The ReLU landscape in 100 digits, by the textbook formulas and by differences. It shares no code with the library.
#pragma once

#include <Eigen/Core>
#include <boost/math/constants/constants.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <vector>

namespace support {

using Digits100 = boost::multiprecision::cpp_bin_float_100;

class PreciseRelu {
 public:
  PreciseRelu(const Eigen::MatrixXd& students, const Eigen::MatrixXd& teachers) : students_(students.cols()) {
    for (const auto& column : students.colwise()) neurons_.emplace_back(column.begin(), column.end());
    for (const auto& column : teachers.colwise()) neurons_.emplace_back(column.begin(), column.end());
  }

  Digits100 loss() const {
    Digits100 sum = 0;
    for (std::size_t p = 0; p < neurons_.size(); ++p) {
      for (std::size_t q = 0; q <= p; ++q) {
        const Digits100 lengths = norm(neurons_[p]) * norm(neurons_[q]);
        if (lengths == 0) continue;
        const Digits100 c = cosine(neurons_[p], neurons_[q]);
        sum += (p == q ? 1 : 2) * sign(p) * sign(q) * lengths * (acos(-c) * c + sqrt(1 - c * c));
      }
    }
    return sum / (4 * pi_);
  }

  using Entries = std::vector<Digits100>;

  Eigen::MatrixXd gradient() const { return rounded(stacked_gradient()).reshaped(Eigen::AutoSize, students_); }

  /// The Hessian times a direction, columns stacked: a central difference of the gradient, over a step that moves no
  /// student by more than 1e-`digits` of its norm. The error is of the order of that step's square where the loss is
  /// smooth, and of the step where neurons are parallel.
  Entries stacked_hessian_times(const Eigen::MatrixXd& direction, int digits = 25) const {
    Digits100 step = std::numeric_limits<Digits100>::max();
    for (Eigen::Index i = 0; i < students_; ++i) {
      const double length = direction.col(i).norm();
      if (length > 0) step = std::min<Digits100>(step, norm(neurons_[i]) / length / pow(Digits100(10), digits));
    }
    const auto gradient_at = [&](const Digits100& time) {
      PreciseRelu moved = *this;
      for (Eigen::Index n = 0; n < direction.size(); ++n) {
        moved.neurons_[n / direction.rows()][n % direction.rows()] += time * direction(n);
      }
      return moved.stacked_gradient();
    };
    Entries slope = gradient_at(step);
    const Entries behind = gradient_at(-step);
    for (std::size_t m = 0; m < slope.size(); ++m) slope[m] = (slope[m] - behind[m]) / (2 * step);
    return slope;
  }

  /// Column n of the Hessian.
  Eigen::VectorXd hessian_column(Eigen::Index n) const {
    Eigen::MatrixXd direction = Eigen::MatrixXd::Zero(static_cast<Eigen::Index>(neurons_[0].size()), students_);
    direction(n) = 1;
    return rounded(stacked_hessian_times(direction));
  }

  Eigen::MatrixXd hessian() const {
    const auto size = static_cast<Eigen::Index>(neurons_[0].size()) * students_;
    Eigen::MatrixXd result(size, size);
    for (Eigen::Index n = 0; n < size; ++n) result.col(n) = hessian_column(n);
    return result;
  }

  Entries stacked_gradient() const {
    Entries result;
    Entries squares;
    for (const Entries& u : neurons_) squares.push_back(dot(u, u));
    for (Eigen::Index i = 0; i < students_; ++i) {
      const Entries& w = neurons_[i];
      Entries column(w.size());
      for (std::size_t q = 0; q < neurons_.size(); ++q) {
        const Entries& u = neurons_[q];
        if (squares[i] == 0 || squares[q] == 0) continue;
        const Digits100 c = &w == &u ? Digits100(1) : cosine(w, u);
        const Digits100 along_u = sign(q) * acos(-c) / (2 * pi_);
        const Digits100 along_w = sign(q) * sqrt((1 - c * c) * squares[q] / squares[i]) / (2 * pi_);
        for (std::size_t k = 0; k < w.size(); ++k) column[k] += along_u * u[k] + along_w * w[k];
      }
      result.insert(result.end(), column.begin(), column.end());
    }
    return result;
  }

  static Eigen::VectorXd rounded(const Entries& entries) {
    Eigen::VectorXd result(entries.size());
    std::transform(entries.begin(), entries.end(), result.begin(),
                   [](const Digits100& x) { return static_cast<double>(x); });
    return result;
  }

 private:
  static Digits100 dot(const Entries& u, const Entries& v) {
    Digits100 sum = 0;
    for (std::size_t k = 0; k < u.size(); ++k) sum += u[k] * v[k];
    return sum;
  }

  static Digits100 norm(const Entries& u) { return sqrt(dot(u, u)); }

  static Digits100 cosine(const Entries& u, const Entries& v) {
    return std::clamp<Digits100>(dot(u, v) / sqrt(dot(u, u) * dot(v, v)), -1, 1);
  }

  int sign(std::size_t p) const { return static_cast<Eigen::Index>(p) < students_ ? 1 : -1; }

  Digits100 pi_ = boost::math::constants::pi<Digits100>();
  Eigen::Index students_;
  std::vector<Entries> neurons_;
};

}  // namespace support
