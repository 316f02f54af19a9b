/// The coordinates in which SGD and its limit run: a few that are kept as they are, and the rest up to a rotation.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/sgd/overlaps.hpp"
#include "popgrad/sgd/problem.hpp"

namespace popgrad::detail {

template <class Real>
struct FramedStudent {
  Matrix<Real> inside;   ///< the weights in the coordinates that are kept
  Matrix<Real> outside;  ///< any B whose BᵀB is the Gram matrix of the rest; it may have no rows
  Vector<Real> top;
  Vector<Real> biases;

  bool is_finite() const { return inside.allFinite() && outside.allFinite() && top.allFinite() && biases.allFinite(); }

  Matrix<Real> weights() const {
    Matrix<Real> all = padded(inside, inside.rows() + outside.rows());
    all.bottomRows(outside.rows()) = outside;
    return all;
  }

  /// The outside part becomes a square triangle, or joins the kept coordinates if it has no more dimensions than that.
  /// Returns the dimensions that it then has.
  Index set_dimension(Index dimension) {
    if (dimension - inside.rows() > inside.cols()) {
      outside = padded(outside, inside.cols());
    } else {
      inside = padded(weights(), dimension);
      outside.resize(0, inside.cols());
    }
    return dimension - inside.rows();
  }
};

/// What SGD and its limit report at one time.
template <class Real>
struct SgdRecord {
  Real loss;
  Matrix<Real> q;
  Matrix<Real> r;
  Vector<Real> top;
  Vector<Real> biases;
};

/// `teachers`, `mean` and `factor` concern the first of the kept coordinates.
template <class Real>
struct SgdFrame {
  const Model<Real>& model;
  const Student<Real>& student = model.objective->as_task()->student;
  const Task<Real>& task = model.objective->as_task()->task;
  const Network<Real> teacher = standardised(task.teacher, {});  ///< with its top weights and biases written out
  const bool is_isotropic = isotropic_deviation(task.inputs) > 0;
  const Real deviation = is_isotropic ? isotropic_deviation(task.inputs) : 1;  ///< where `factor` does not reach
  const Matrix<Real> factor = is_isotropic ? Matrix<Real>() : task.inputs.factor();
  Matrix<Real> teachers = teacher.weights;
  Vector<Real> mean = task.inputs.mean();
  FramedStudent<Real> start;
  Index outside_dimension = 0;

  /// Further coordinates, up to `dimension`, have zero weights. Unless `keeps_all`, it keeps only a space that contains
  /// the teachers and the mean, where the covariance allows that. The model must outlive it.
  SgdFrame(const Model<Real>& of, const Matrix<Real>& point, Index dimension, bool keeps_all = false) : model(of) {
    const Network<Real> first = standardised(student.at(point), {});
    start = {keeps_all ? padded(first.weights, dimension) : first.weights, Matrix<Real>(0, point.cols()), first.top,
             first.biases};
    if (is_isotropic && !keeps_all) {
      const Matrix<Real> fixed = task.span();
      const Matrix<Real> all = triangular_coordinates(side_by_side(fixed, start.inside));
      const Index kept = (std::min)(fixed.rows(), fixed.cols());
      teachers = all.topLeftCorner(kept, teachers.cols());
      if (mean.size() > 0) mean = all.col(teachers.cols()).head(kept);
      start.inside = all.topRightCorner(kept, students());
      start.outside = all.bottomRightCorner(all.rows() - kept, students());
    }
    outside_dimension = start.set_dimension(dimension);
  }

  Index students() const { return start.top.size(); }
  const AnyActivation<Real>& teacher_activation() const { return task.activation(student); }

  /// The network that does on standard inputs what one with these weights does on the task's.
  Network<Real> standard(const Matrix<Real>& weights, const Vector<Real>& top, const Vector<Real>& biases,
                         Real output_bias) const {
    Network<Real> network{weights * deviation, top, biases, output_bias};
    if (mean.size() > 0) network.biases += weights.topRows(mean.size()).transpose().lazyProduct(mean);
    network.weights.topRows(factor.rows()).setZero();
    if (factor.size() > 0) network.weights.topRows(factor.cols()) = factor.transpose() * weights.topRows(factor.rows());
    return network;
  }

  Network<Real> standard_student(const FramedStudent<Real>& framed) const {
    return standard(framed.weights(), framed.top, framed.biases, student.fixed.output_bias);
  }

  Network<Real> standard_teacher(Index rows) const {
    return standard(padded(teachers, rows), teacher.top, teacher.biases, teacher.output_bias);
  }

  /// The loss is NaN if anything has overflowed.
  SgdRecord<Real> record(const FramedStudent<Real>& framed) const {
    const Network<Real> network{framed.weights(), framed.top, framed.biases};
    SgdRecord<Real> result{std::numeric_limits<Real>::quiet_NaN(), gram_of(network.weights),
                           framed.inside.topRows(teachers.rows()).transpose() * teachers, framed.top, framed.biases};
    if (!framed.is_finite() || !result.q.allFinite()) return result;
    const Network<Real> own = standard_student(framed);
    const Layout layout = Layout::of(model.layers(), network.weights.rows());
    result.loss = model.objective->as_task()->loss_between(own, standard_teacher(own.weights.rows()), true) +
                  model.penalty.value(layout, layout.pack(network));
    return result;
  }

  /// For a time that was not reached.
  SgdRecord<Real> missing_record() const {
    const Real missing = std::numeric_limits<Real>::quiet_NaN();
    const Vector<Real> each = Vector<Real>::Constant(students(), missing);
    return {missing, each.replicate(1, students()), each.replicate(1, teachers.cols()), each, each};
  }
};

/// Refuses a call that would hold more than 4 GiB. Each record has `weight_rows` rows of weights, and so has each of
/// the `working_copies` of a student. A record's matrices, and a run's lists, take about 20 numbers of bookkeeping.
template <class Real>
void check_record_memory(const char* function, const Model<Real>& model, Index width, Index runs, std::size_t times,
                         Index weight_rows, Index working_copies) {
  const auto students = static_cast<double>(width);
  const double rows = students + static_cast<double>(model.objective_traits.teacher.weights.cols()) + 2 +
                      static_cast<double>(weight_rows);
  const double numbers = static_cast<double>(runs) * (static_cast<double>(times) * (students * rows + 20) + 20) +
                         static_cast<double>(working_copies) * (students + 1) * rows;
  if (numbers <= 0x1p29) return;
  throw_invalid_argument(function, runs, " x ", times, " records of ", students, " students",
                         weight_rows > 0 ? concatenate(" with keep_weights at the dimension ", weight_rows) : "",
                         " need ", numbers * 0x1p-27, " GiB; they must need at most 4, so record less",
                         runs > 1 ? " or shard by first_run" : "");
}

}  // namespace popgrad::detail
