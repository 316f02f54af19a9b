/// The loss of any student against one teacher, with derivatives in the trained parameters and the user's coordinates.
#pragma once

#include "popgrad/core/lazy.hpp"
#include "popgrad/landscape/engine/erased_activation.hpp"
#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/series/series_path.hpp"
#include "popgrad/landscape/structure/units.hpp"

namespace popgrad::detail {

/// What the free functions and NetworkLandscape share. Each method takes the name of the public call, for its errors.
/// It takes the first path that serves: the tiles, the Hermite series, or the sums over pairs.
template <class Scalar>
class NetworkObjective {
 public:
  NetworkObjective(const char* function, const Network<Scalar>& teacher, ErasedActivation<Scalar> activation,
                   Trained trained, const NetworkOptions<Scalar>& options)
      : activation_(std::move(activation)),
        teacher_activation_(options.teacher_activation.activation),
        coordinates_(teacher.weights.rows(), trained, options.inputs),
        output_bias_(options.output_bias) {
    const Index d = teacher.weights.rows();
    activation_.check(function, "activation");
    if (teacher_activation_) teacher_activation_->check(function, "teacher_activation");
    check_option(d >= 1, function, "teacher.weights.rows()", d, "at least 1");
    check_network(function, "teacher", teacher);
    check_inputs(function, options.inputs, d);

    if (teacher_activation_ && activation_.is_same_as(*teacher_activation_)) teacher_activation_.reset();
    teacher_ = standardised(teacher, options.inputs);
    if (activation_.make_tiles && !teacher_activation_ && !is_output_bias_optimal() && teacher_.biases.isZero(0)) {
      tiles_ = activation_.make_tiles(function, teacher_);
    }
    if constexpr (std::is_same_v<Scalar, float>) {
      if (!activation_.in_doubles || !teacher_activation().in_doubles) return;
      NetworkOptions<double> wide{{}, output_bias_};
      if (teacher_activation_) wide.teacher_activation.activation = teacher_activation_->in_doubles;
      in_doubles_ = std::make_shared<NetworkObjective<double>>(function, cast<double>(teacher_),
                                                               *activation_.in_doubles, trained, wide);
    }
  }

  const ErasedActivation<Scalar>& activation() const { return activation_; }
  const ErasedActivation<Scalar>& teacher_activation() const {
    return teacher_activation_ ? *teacher_activation_ : activation_;
  }
  bool has_two_activations() const { return teacher_activation_ != nullptr; }
  const NetworkCoordinates<Scalar>& coordinates() const { return coordinates_; }
  const Network<Scalar>& standard_teacher() const { return teacher_; }
  bool is_output_bias_optimal() const { return output_bias_ == OutputBias::optimal; }

  void check(const char* function, const Network<Scalar>& student) const {
    check_same_dimension(function, "student.weights", student.weights.rows(), "teacher.weights",
                         coordinates_.dimension());
    check_network(function, "student", student);
  }

  Network<Scalar> standard(const char* function, Network<Scalar> student) const {
    check(function, student);
    return standardised(std::move(student), coordinates_.inputs());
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

  Scalar loss(const char* function, Network<Scalar> student) const {
    const Network<Scalar> own = standard(function, std::move(student));
    if (const auto* tiles = tiles_for(own)) {
      if (const std::optional<Scalar> value = tiles->loss(own)) return *value;
    }
    return summed_loss(function, own);
  }

  /// The loss of one standardised student against another, or against a network with the teacher's activation.
  Scalar loss_between(const char* function, const Network<Scalar>& first, const Network<Scalar>& second,
                      bool second_is_teacher = false) const {
    NetworkOptions<Scalar> options{{}, output_bias_};
    if (second_is_teacher) options.teacher_activation.activation = teacher_activation_;
    return NetworkObjective(function, second, activation_, {}, options).summed_loss(function, first);
  }

  /// The loss of a standardised student, without the tiles.
  Scalar summed_loss(const char* function, const Network<Scalar>& student) const {
    if constexpr (std::is_same_v<Scalar, float>) {
      if (in_doubles_) return static_cast<float>(in_doubles_->summed_loss(function, cast<double>(student)));
    }
    std::optional<Scalar> value;
    if constexpr (is_vectorised<Scalar>) value = series().loss(function, student);
    if (!value) value = pairs().sums(function, student).loss();
    return *value < 0 ? Scalar(0) : *value;
  }

  /// Whether a float's loss is computed in doubles. A user's activation may have only the digits of a float.
  bool has_loss_in_doubles() const { return in_doubles_ != nullptr; }

  /// An optimal output bias moves with the rest, but the loss is stationary in it, so it adds no term.
  /// `mean_error`, if given, receives the derivative in the output bias.
  Matrix<Scalar> gradient(const char* function, Network<Scalar> student, Scalar* mean_error = nullptr) const {
    const Network<Scalar> own = standard(function, std::move(student));
    if (const auto* tiles = tiles_for(own)) {
      const Index d = own.weights.rows();
      Matrix<Scalar> columns = Matrix<Scalar>::Zero(d + 2, own.top.size());
      if (tiles->gradient(function, own.weights, own.top.data(),
                          columns.topRows(coordinates_.trained().top ? d + 1 : d))) {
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
    const auto* tiles = coordinates_.trained().biases || coordinates_.has_mean() ? nullptr : tiles_for(own);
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
  PairsAgainst<Scalar> pairs() const {
    const Index cost = has_two_activations() ? integration_cost : activation_.cost;
    return {&teacher_,
            {&activation_, &teacher_activation(), teacher_activation().mixed, cost},
            coordinates_.moves_first_layer() ? Need::hessian : Need::loss,
            is_output_bias_optimal()};
  }

  /// The teacher is expanded at the first call that needs it, which a landscape on the tiles may never make.
  const auto& series() const {
    return series_.get([&] {
      return std::make_unique<SeriesPath<Scalar>>(pairs(), activation_.expansion, teacher_activation().expansion);
    });
  }

  void check_smooth(const char* function, const Network<Scalar>& standard_student) const {
    // A sum of squares is quicker than the careful norms below, and settles the ordinary case.
    const Vector<Scalar> squares = standard_student.weights.colwise().squaredNorm();
    if ((squares.array() > Scalar(0) && squares.array() < 1 / epsilon<Scalar>()).all()) return;
    const Vector<Scalar> distances = kink_distances(activation_.homogeneous, coordinates_, standard_student);
    for (Index i = 0; i < distances.size(); ++i) {
      if (distances(i) > 0) continue;
      throw_domain_error(function, "student neuron ", i, " has the pre-activation 0 on every input; ",
                         "the loss has no second derivative in a zero neuron");
    }
    if (activation_.homogeneous || activation_.polynomial || !coordinates_.moves_first_layer()) return;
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

  ErasedActivation<Scalar> activation_;
  std::shared_ptr<const ErasedActivation<Scalar>> teacher_activation_;  ///< null if it is the student's
  NetworkCoordinates<Scalar> coordinates_;
  OutputBias output_bias_;
  Network<Scalar> teacher_;
  std::shared_ptr<const NetworkTiles<Scalar>> tiles_;
  std::shared_ptr<const NetworkObjective<double>> in_doubles_;
  Lazy<std::conditional_t<is_vectorised<Scalar>, SeriesPath<Scalar>, NoTiles>> series_;
};

}  // namespace popgrad::detail
