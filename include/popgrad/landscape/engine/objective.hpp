/// The loss of any student against one teacher, with derivatives in the trained parameters and the user's coordinates.
#pragma once

#include "popgrad/landscape/engine/coordinates.hpp"
#include "popgrad/landscape/engine/network_tiles.hpp"
#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/network_sums.hpp"

namespace popgrad::detail {

/// What the free functions and NetworkLandscape share. Each method takes the name of the public call, for its errors.
template <class Scalar>
class NetworkObjective {
 public:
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

  NetworkSums<Scalar> sums(const char* function, const Network<Scalar>& standard_student) const {
    return {function, activation_,  standard_student,
            teacher_, output_bias_, coordinates_.moves_first_layer() ? Need::hessian : Need::loss};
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
    return sums(function, standard_student).loss();
  }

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
    const NetworkSums<Scalar> pairs = sums(function, own);
    if (mean_error != nullptr) *mean_error = pairs.mean_error();
    return coordinates_.pull_back(pairs.gradient());
  }

  /// It is exactly symmetric. An optimal output bias takes ∇E r ∇E rᵀ off it.
  Matrix<Scalar> hessian(const char* function, const Network<Scalar>& student) const {
    const Index rows = coordinates_.rows();
    const Index size = rows * student.weights.cols();
    check_hessian_size(function, rows, student.weights.cols());
    const auto pairs = smooth_sums(function, student);
    const Matrix<Scalar> metric = coordinates_.metric();
    Matrix<Scalar> hessian = Matrix<Scalar>::Zero(size, size);
    pairs.for_each(pairs.students(), [&](Index i) {
      pairs.visit_hessian_row(i, [&](Index j, const HessianTerm<Scalar>& term, const auto& e, const auto& n) {
        if (j > i) return;
        const Matrix<Scalar> basis = coordinates_.pull_back(term_basis(e, n));
        const Matrix<Scalar> weighted = basis.lazyProduct(term.core);
        auto block = hessian.block(i * rows, j * rows, rows, rows);
        block += weighted.lazyProduct(basis.transpose());
        block.topLeftCorner(metric.rows(), metric.cols()) += metric * term.identity;
      });
    });
    if (is_output_bias_optimal()) {
      const Vector<Scalar> slope = coordinates_.pull_back(pairs.mean_gradient()).reshaped();
      hessian -= slope.lazyProduct(slope.transpose());
    }
    for (Index column = 1; column < size; ++column) {
      hessian.col(column).head(column) = hessian.row(column).head(column).transpose();
    }
    return hessian;
  }

  Matrix<Scalar> hessian_times(const char* function, const Network<Scalar>& student,
                               const MatrixView<Scalar>& direction) const {
    const auto pairs = smooth_sums(function, student);
    const Index d = pairs.dimension();
    const Matrix<Scalar> moves = coordinates_.push_forward(direction);
    Matrix<Scalar> product = Matrix<Scalar>::Zero(moves.rows(), moves.cols());
    pairs.for_each(pairs.students(), [&](Index i) {
      pairs.visit_hessian_row(i, [&](Index j, const HessianTerm<Scalar>& term, const auto& e, const auto& n) {
        using Four = Eigen::Matrix<Scalar, 4, 1>;
        const auto move = moves.col(j).head(d);
        const Four image = term.core * Four(e.dot(move), n.dot(move), moves(d, j), moves(d + 1, j));
        product.col(i).head(d) += move * term.identity + e * image(0) + n * image(1);
        product(d, i) += image(2);
        product(d + 1, i) += image(3);
      });
    });
    if (is_output_bias_optimal()) {
      const Matrix<Scalar> slope = pairs.mean_gradient();
      product -= slope * slope.cwiseProduct(moves).sum();
    }
    return coordinates_.pull_back(product);
  }

  /// How far each student is from having no derivative; empty if none can be.
  Vector<Scalar> kink_distances(const Network<Scalar>& standard_student) const {
    if (!activation_.homogeneous || !coordinates_.moves_first_layer()) return {};
    return polar(with_biases(standard_student)).norms;
  }

 private:
  NetworkSums<Scalar> smooth_sums(const char* function, const Network<Scalar>& student) const {
    const Network<Scalar> standard_student = standard(function, student);
    const Vector<Scalar> distances = kink_distances(standard_student);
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

  /// The U of a HessianTerm.
  static Matrix<Scalar> term_basis(const Vector<Scalar>& e, const Vector<Scalar>& n) {
    const Index d = e.size();
    Matrix<Scalar> basis = Matrix<Scalar>::Zero(d + 2, 4);
    basis.col(0).head(d) = e;
    basis.col(1).head(d) = n;
    basis(d, 2) = basis(d + 1, 3) = Scalar(1);
    return basis;
  }

  AnyActivation<Scalar> activation_;
  NetworkCoordinates<Scalar> coordinates_;
  OutputBias output_bias_;
  Network<Scalar> teacher_;
  std::shared_ptr<const NetworkTiles<Scalar>> tiles_;
};

}  // namespace popgrad::detail
