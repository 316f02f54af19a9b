/// The loss of any student against one teacher, with derivatives in the trained parameters and the user's coordinates.
#pragma once

#include "popgrad/core/lazy.hpp"
#include "popgrad/landscape/engine/network_tiles.hpp"
#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/series/series_path.hpp"
#include "popgrad/landscape/structure/units.hpp"

namespace popgrad::detail {

template <class Scalar>
class TaskLoss;

/// The sums of a task of floats, on standard inputs, in a wider scalar.
template <class Real>
struct InDoubles {
  Student<Real> student;
  Task<Real> task;
  TaskLoss<Real> loss;

  InDoubles(const Student<float>& narrow, const Task<float>& of)
      : student{narrow.layout, *narrow.activation.in_doubles, {}, narrow.output_bias},
        task{cast<Real>(of.standard_teacher),
             {},
             of.own_activation ? std::optional(*of.own_activation->in_doubles) : std::nullopt},
        loss("loss", student, task) {}
};

/// What the free functions and NetworkLandscape share. Each method takes the name of the public call, for its errors.
/// It takes the first path that serves: the tiles, the Hermite series, or the sums over pairs.
template <class Scalar>
class TaskLoss {
 public:
  /// The student and the task must outlive it.
  TaskLoss(const char* function, const Student<Scalar>& student, const Task<Scalar>& task)
      : student_(student),
        task_(task),
        teacher_(task.standard_teacher),
        coordinates_(task.dimension(), student.layout, task.inputs) {
    if constexpr (is_vectorised<Scalar>) {
      if (!task.own_activation && !is_output_bias_optimal() && teacher_.biases.isZero(0))
        tiles_ = tiles_of(function, student.activation, teacher_);
    }
  }

  void check(const char* function, const Network<Scalar>& student) const {
    check_same_dimension(function, "student.weights", student.weights.rows(), "teacher.weights", task_.dimension());
    check_network(function, "student", student);
  }

  /// The tiles, if they can serve a student with these biases on standard inputs.
  const NetworkTiles<Scalar>* tiles_for(const Network<Scalar>& student) const {
    return tiles_ && student.output_bias == teacher_.output_bias && student.biases.isZero(0) ? tiles_.get() : nullptr;
  }

  /// The student's output bias under the options.
  Scalar output_bias(const char* function, const Network<Scalar>& student) const {
    if (!is_output_bias_optimal()) return student.output_bias;
    const Network<Scalar> own = standard(function, student);
    if constexpr (is_vectorised<Scalar>) {
      if (const auto constant = series().constant(own)) return static_cast<Scalar>(*constant) + teacher_.output_bias;
    }
    return pairs().sums(function, own).constant() + teacher_.output_bias;
  }

  /// E r, and its gradient, under a fixed output bias.
  Scalar mean_error(const char* function, Network<Scalar> student) const {
    return pairs().sums(function, standard(function, std::move(student))).mean_error();
  }

  Matrix<Scalar> mean_gradient(const char* function, Network<Scalar> student) const {
    return coordinates_.pull_back(pairs().sums(function, standard(function, std::move(student))).mean_gradient());
  }

  Scalar loss(const char* function, Network<Scalar> student) const {
    const Network<Scalar> own = standard(function, std::move(student));
    if (const auto* tiles = tiles_for(own)) {
      if (const std::optional<Scalar> value = tiles->loss(own)) return *value;
    }
    return summed_loss(function, own);
  }

  /// The loss of a standardised student, without the tiles.
  Scalar summed_loss(const char* function, const Network<Scalar>& student) const {
    if constexpr (std::is_same_v<Scalar, float>) {
      if (has_loss_in_doubles(student_, task_)) {
        const auto& wide = in_doubles_.get([&] { return std::make_unique<InDoubles<double>>(student_, task_); });
        return static_cast<float>(wide.loss.summed_loss(function, cast<double>(student)));
      }
    }
    std::optional<Scalar> value;
    if constexpr (is_vectorised<Scalar>) value = series().loss(function, student);
    if (!value) value = pairs().sums(function, student).loss();
    return *value < 0 ? Scalar(0) : *value;
  }

  /// An optimal output bias moves with the rest, but the loss is stationary in it, so it adds no term.
  /// `mean_error`, if given, receives the derivative in the output bias.
  Matrix<Scalar> gradient(const char* function, Network<Scalar> student, Scalar* mean_error = nullptr) const {
    const Network<Scalar> own = standard(function, std::move(student));
    if (const auto* tiles = tiles_for(own)) {
      const Index d = own.weights.rows();
      Matrix<Scalar> columns = Matrix<Scalar>::Zero(d + 2, own.top.size());
      if (tiles->gradient(function, own.weights, own.top.data(), columns.topRows(d + student_.layout.heads))) {
        const Scalar mean = tiles->bias_gradient(own, columns);
        if (mean_error != nullptr) *mean_error = mean;
        return coordinates_.pull_back(std::move(columns));
      }
    }
    if constexpr (is_vectorised<Scalar>) {
      if (auto columns = series().gradient(function, own, mean_error))
        return coordinates_.pull_back(std::move(*columns));
    }
    const auto sums = pairs().sums(function, own);
    if (mean_error != nullptr) *mean_error = sums.mean_error();
    return coordinates_.pull_back(sums.gradient());
  }

  /// It is exactly symmetric. An optimal output bias takes ∇E r ∇E rᵀ off it.
  Matrix<Scalar> hessian(const char* function, Network<Scalar> student) const {
    check_hessian_size(function, coordinates_.rows(), student.weights.cols());
    const Network<Scalar> own = standard(function, std::move(student));
    check_smooth(function, own);
    PairsAgainst<Scalar> against = pairs();
    if constexpr (is_vectorised<Scalar>) series().speed_up(own, against.kernel);
    const auto sums = against.sums(function, own);
    Matrix<Scalar> hessian = dense_hessian(sums, coordinates_.for_hessian());
    if (is_output_bias_optimal()) {
      const Vector<Scalar> slope = coordinates_.pull_back(sums.mean_gradient()).reshaped();
      hessian -= slope.lazyProduct(slope.transpose());
    }
    return hessian;
  }

  Matrix<Scalar> hessian_times(const char* function, Network<Scalar> student,
                               const MatrixView<Scalar>& direction) const {
    const Network<Scalar> own = standard(function, std::move(student));
    check_smooth(function, own);
    const Matrix<Scalar> moves = coordinates_.push_forward(direction);
    const auto* tiles = student_.layout.biases > 0 || coordinates_.has_mean() ? nullptr : tiles_for(own);
    if (tiles != nullptr) {
      if (auto product = tiles->hessian_times(own.weights, own.top.data(), moves.topRows(moves.rows() - 1))) {
        product->conservativeResizeLike(Matrix<Scalar>::Zero(moves.rows(), moves.cols()));
        return coordinates_.pull_back(std::move(*product));
      }
    }
    if constexpr (is_vectorised<Scalar>) {
      if (auto product = series().hessian_times(function, own, moves))
        return coordinates_.pull_back(std::move(*product));
    }
    const auto sums = pairs().sums(function, own);
    Matrix<Scalar> product = sums.hessian_times(moves);
    if (is_output_bias_optimal()) {
      const Matrix<Scalar> slope = sums.mean_gradient();
      product -= slope * slope.cwiseProduct(moves).sum();
    }
    return coordinates_.pull_back(std::move(product));
  }

 private:
  bool is_output_bias_optimal() const { return student_.output_bias == OutputBias::optimal; }

  Network<Scalar> standard(const char* function, Network<Scalar> student) const {
    check(function, student);
    return standardised(std::move(student), task_.inputs);
  }

  PairsAgainst<Scalar> pairs() const {
    return {&teacher_,
            {&student_.activation, &task_.activation(student_)},
            student_.layout.moves_first_layer() ? Need::hessian : Need::loss,
            is_output_bias_optimal()};
  }

  /// The teacher is expanded at the first call that needs it, which a landscape on the tiles may never make.
  const auto& series() const {
    return series_.get([&] { return std::make_unique<SeriesPath<Scalar>>(pairs()); });
  }

  void check_smooth(const char* function, const Network<Scalar>& standard_student) const {
    // A sum of squares is quicker than the careful norms below, and settles the ordinary case.
    const Vector<Scalar> squares = standard_student.weights.colwise().squaredNorm();
    if ((squares.array() > Scalar(0) && squares.array() < 1 / epsilon<Scalar>()).all()) return;
    const Vector<Scalar> distances = kink_distances(student_, standard_student);
    for (Index i = 0; i < distances.size(); ++i) {
      if (distances(i) > 0) continue;
      throw_domain_error(function, "student neuron ", i, " has the pre-activation ", standard_student.biases(i),
                         " on every input; the loss has no second derivative in a zero neuron on a kink");
    }
    const ActivationForm& form = student_.activation;
    if (form.is_homogeneous() || form.is_polynomial() || !student_.layout.moves_first_layer()) return;
    check_resolvable(function, standard_student);
  }

  /// A smooth activation bends within 1/|w| of its middle, and second derivatives carry an error of about ε |w|.
  static void check_resolvable(const char* function, const Network<Scalar>& standard_student) {
    using std::sqrt;
    const Scalar longest = 1 / sqrt(epsilon<Scalar>());
    const Vector<Scalar> norms = polar(standard_student.weights).norms;
    for (Index i = 0; i < norms.size(); ++i) {
      if (norms(i) <= longest) continue;
      throw_domain_error(function, "the pre-activation of student neuron ", i, " has the standard deviation ", norms(i),
                         "; above ", longest, " a smooth activation's Hessian keeps less than half its digits");
    }
  }

  const Student<Scalar>& student_;
  const Task<Scalar>& task_;
  const Network<Scalar>& teacher_;  ///< standardised
  NetworkCoordinates<Scalar> coordinates_;
  std::unique_ptr<const NetworkTiles<Scalar>> tiles_;
  Lazy<std::conditional_t<std::is_same_v<Scalar, float>, InDoubles<double>, NoTiles>> in_doubles_;
  Lazy<std::conditional_t<is_vectorised<Scalar>, SeriesPath<Scalar>, NoTiles>> series_;
};

}  // namespace popgrad::detail
