/// The loss of any student against one teacher, with derivatives in the trained parameters and the user's coordinates.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/landscape/engine/coordinates.hpp"
#include "popgrad/landscape/engine/network_tiles.hpp"
#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/structure/units.hpp"

namespace popgrad::detail {

/// What the free functions and NetworkLandscape share. Each method takes the name of the public call, for its errors.
template <class Scalar>
class NetworkObjective {
 public:
  using Sums = PairSums<Scalar, AnyActivation<Scalar>>;

  template <class Activation>
  NetworkObjective(const char* function, const Network<Scalar>& teacher, const Activation& activation, Trained trained,
                   const NetworkOptions<Scalar>& options)
      : activation_(function, activation),
        coordinates_(teacher.weights.rows(), trained, options.inputs),
        output_bias_(options.output_bias) {
    const Index d = teacher.weights.rows();
    check_option(d >= 1, function, "teacher.weights.rows()", d, "at least 1");
    check_network(function, "teacher", teacher);
    check_inputs(function, options.inputs, d);

    teacher_ = standardised(teacher, options.inputs);
    if (!is_output_bias_optimal()) tiles_ = make_tiles(function, teacher_, activation);
    if constexpr (std::is_same_v<Scalar, float> && !Kernel<Activation>::integrated) {
      in_doubles_ =
          std::make_shared<NetworkObjective<double>>(function, Network<double>{Matrix<double>(1, 0)}, activation,
                                                     trained, NetworkOptions<double>{{}, output_bias_});
    }
  }

  const AnyActivation<Scalar>& activation() const { return activation_; }
  const NetworkCoordinates<Scalar>& coordinates() const { return coordinates_; }
  const Network<Scalar>& standard_teacher() const { return teacher_; }
  bool is_output_bias_optimal() const { return output_bias_ == OutputBias::optimal; }

  void check(const char* function, const Network<Scalar>& student) const {
    check_same_dimension(function, "student.weights", student.weights.rows(), "teacher.weights",
                         coordinates_.dimension());
    check_network(function, "student", student);
  }

  Network<Scalar> standard(const char* function, const Network<Scalar>& student) const {
    check(function, student);
    return standardised(student, coordinates_.inputs());
  }

  /// Of two standardised networks.
  Sums sums(const char* function, const Network<Scalar>& student, const Network<Scalar>& teacher) const {
    Sums pairs(residual_of(student, teacher), activation_, function,
               coordinates_.moves_first_layer() ? Need::hessian : Need::loss);
    if (is_output_bias_optimal()) pairs.centre();
    return pairs;
  }

  Sums sums(const char* function, const Network<Scalar>& standard_student) const {
    return sums(function, standard_student, teacher_);
  }

  /// The vectorised path, if it can serve a student with these biases on standard inputs.
  const NetworkTiles<Scalar>* tiles_for(const Network<Scalar>& student) const {
    return tiles_ && student.output_bias == teacher_.output_bias && student.biases.isZero(0) ? tiles_.get() : nullptr;
  }

  /// The student's output bias under the options.
  Scalar output_bias(const char* function, const Network<Scalar>& student) const {
    if (!is_output_bias_optimal()) return student.output_bias;
    return sums(function, standard(function, student)).constant() + teacher_.output_bias;
  }

  Scalar loss(const char* function, const Network<Scalar>& student) const {
    const Network<Scalar> standard_student = standard(function, student);
    if (const auto* tiles = tiles_for(standard_student)) {
      if (const std::optional<Scalar> value = tiles->loss(standard_student)) return *value;
    }
    return summed_loss(function, standard_student, teacher_);
  }

  /// The loss of two standardised networks, by the sums over pairs.
  Scalar summed_loss(const char* function, const Network<Scalar>& student, const Network<Scalar>& teacher) const {
    if constexpr (std::is_same_v<Scalar, float>) {
      if (in_doubles_) {
        return static_cast<float>(in_doubles_->summed_loss(function, cast<double>(student), cast<double>(teacher)));
      }
    }
    const Scalar value = sums(function, student, teacher).loss();
    return value < 0 ? Scalar(0) : value;
  }

  /// Whether a float's loss is computed in doubles. A user's activation may have only the digits of a float.
  bool has_loss_in_doubles() const { return in_doubles_ != nullptr; }

  /// An optimal output bias moves with the rest, but the loss is stationary in it, so it adds no term.
  /// `mean_error`, if given, receives the derivative in the output bias.
  Matrix<Scalar> gradient(const char* function, const Network<Scalar>& student, Scalar* mean_error = nullptr) const {
    const Network<Scalar> own = standard(function, student);
    if (const auto* tiles = tiles_for(own)) {
      const Index d = own.weights.rows();
      Matrix<Scalar> columns = Matrix<Scalar>::Zero(d + 2, own.top.size());
      if (tiles->gradient(function, own.weights, own.top.data(),
                          columns.topRows(coordinates_.trained().top ? d + 1 : d))) {
        const Scalar mean = tiles->bias_gradient(own, columns);
        if (mean_error != nullptr) *mean_error = mean;
        return coordinates_.pull_back(columns);
      }
    }
    const Sums pairs = sums(function, own);
    if (mean_error != nullptr) *mean_error = pairs.mean_error();
    return coordinates_.pull_back(pairs.gradient());
  }

  /// It is exactly symmetric. An optimal output bias takes ∇E r ∇E rᵀ off it.
  Matrix<Scalar> hessian(const char* function, const Network<Scalar>& student) const {
    check_hessian_size(function, coordinates_.rows(), student.weights.cols());
    const Sums pairs = smooth_sums(function, student);
    Matrix<Scalar> hessian = dense_hessian(pairs, coordinates_.for_hessian());
    if (is_output_bias_optimal()) {
      const Vector<Scalar> slope = coordinates_.pull_back(pairs.mean_gradient()).reshaped();
      hessian -= slope.lazyProduct(slope.transpose());
    }
    return hessian;
  }

  Matrix<Scalar> hessian_times(const char* function, const Network<Scalar>& student,
                               const MatrixView<Scalar>& direction) const {
    const Sums pairs = smooth_sums(function, student);
    const Matrix<Scalar> moves = coordinates_.push_forward(direction);
    Matrix<Scalar> product = pairs.hessian_times(moves);
    if (is_output_bias_optimal()) {
      const Matrix<Scalar> slope = pairs.mean_gradient();
      product -= slope * slope.cwiseProduct(moves).sum();
    }
    return coordinates_.pull_back(product);
  }

 private:
  Sums smooth_sums(const char* function, const Network<Scalar>& student) const {
    const Network<Scalar> standard_student = standard(function, student);
    const Vector<Scalar> distances = kink_distances(activation_.homogeneous, coordinates_, standard_student);
    for (Index i = 0; i < distances.size(); ++i) {
      if (distances(i) > 0) continue;
      throw_domain_error(function, "student neuron ", i, " has the pre-activation 0 on every input; ",
                         "the loss has no second derivative in a zero neuron");
    }
    if (!activation_.homogeneous && coordinates_.moves_first_layer()) check_resolvable(function, standard_student);
    return sums(function, standard_student);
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

  AnyActivation<Scalar> activation_;
  NetworkCoordinates<Scalar> coordinates_;
  OutputBias output_bias_;
  Network<Scalar> teacher_;
  std::shared_ptr<const NetworkTiles<Scalar>> tiles_;
  std::shared_ptr<const NetworkObjective<double>> in_doubles_;  ///< with no teacher of its own
};

}  // namespace popgrad::detail
