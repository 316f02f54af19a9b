/// Says which students keep a point undecided, and why. It rests on floating point, and is no part of any proof.
#pragma once

#include "popgrad/certify/dense/request.hpp"
#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// "student 2", or "students 0, 1 and 2".
inline std::string named_students(const std::vector<Index>& students) {
  std::string text = students.size() > 1 ? "students " : "student ";
  for (std::size_t n = 0; n < students.size(); ++n)
    text += concatenate(n == 0 ? "" : n + 1 < students.size() ? ", " : " and ", students[n]);
  return text;
}

/// The first student at which the loss has no derivative, or −1.
template <class Scalar>
Index first_at_kink(const Request<Scalar>& request, const Matrix<Scalar>& point) {
  const Vector<Scalar> distances = request.problem.kink_distances(point);
  for (Index i = 0; i < distances.size(); ++i) {
    if (distances(i) == 0) return i;
  }
  return -1;
}

/// The students that a direction of the model's points moves by at least a third as much as any.
template <class Scalar>
std::string students_along(const Model<Scalar>& model, const Matrix<Scalar>& direction) {
  if (!direction.allFinite()) return "some student";
  const Vector<Scalar> norms = column_norms(model.inner_point("certify", direction));
  std::vector<Index> students;
  for (Index i = 0; i < norms.size(); ++i) {
    if (3 * norms(i) >= norms.maxCoeff()) students.push_back(i);
  }
  return named_students(students);
}

/// The students that are silent, saturated or alike. Each remark ends with "; ".
template <class Scalar>
std::string remarks_on_students(const Request<Scalar>& request, const Matrix<Scalar>& point) {
  using std::abs;
  if (!request.layout.moves_first_layer()) return {};
  const ActivationForm& form = request.student().activation;
  const Network<Scalar> standard = request.standard(request.tasks[0], point);
  const Vector<Scalar> norms = column_norms(standard.weights);
  Vector<Scalar> tops = Vector<Scalar>::Zero(norms.size());
  for (const WeightedTask<Scalar>& each : request.tasks)
    tops = tops.cwiseMax(request.network(each, point).top.cwiseAbs());
  std::string text;
  for (Index i = 0; i < norms.size(); ++i) {
    const auto unit = request.units({norms(i), tops(i)});
    const char* remark = nullptr;
    if (tops(i) <= 1e-4 * unit.top) remark = "has a top weight near 0, so its weights hardly matter";
    if (!form.is_polynomial() && abs(standard.biases(i)) > 5 * (norms(i) + 2 * form.ramp.scale))
      remark = "is saturated, as its bias keeps it far from the activation's bend";
    if (form.family == ActivationForm::Family::blurred_ramp && norms(i) > 100)
      remark = "is saturated, as it is very long";
    if (norms(i) <= 1e-4 * unit.first) {
      remark = form.is_homogeneous() ? "has weights near 0, where the loss has no Hessian" : "has weights near 0";
    }
    if (remark) text += concatenate("student ", i, " ", remark, "; ");
  }
  for (const Feature<Scalar>& feature : features(form, standard, Scalar(1e-4))) {
    if (feature.neurons.size() < 2) continue;
    Scalar terms(0);
    for (std::size_t n = 0; n < feature.neurons.size(); ++n)
      terms += abs(standard.top(feature.neurons[n]) * feature.multiples[n]);
    text += concatenate(named_students(feature.neurons), form.is_homogeneous() ? " are parallel" : " are alike",
                        ", or nearly so", abs(feature.weight) <= 1e-4 * terms ? ", and cancel each other; " : "; ");
  }
  return text;
}

/// The direction of least curvature that is no symmetry, if it is all but flat, and otherwise the least of all. `point`
/// is in the frame's coordinates.
template <class Scalar>
std::string remark_on_curvature(const Frame<Scalar>& frame, const Matrix<Scalar>& point) {
  const Problem<Scalar>& problem = frame.problem();
  const Matrix<Scalar> hessian = scaled_hessian(problem.hessian(point), problem.units(point).typical_slopes);
  if (!hessian.allFinite()) return {};
  const Eigensystem<Scalar> modes = eigensystem(hessian, Eigen::ComputeEigenvectors);
  const FlatDirections flat = problem.traits().flat_directions(point, Scalar(group_tolerance));
  Vector<Scalar> sizes = modes.values.cwiseAbs();
  const Scalar largest = sizes.maxCoeff();
  Index softest = 0;
  const auto moved_by = [&](Index mode) {
    return students_along<Scalar>(problem.model(), modes.vectors.col(mode).reshaped(point.rows(), point.cols()));
  };
  const auto is_flat = [&] { return sizes.minCoeff(&softest) <= 1e-5 * (std::max)(largest, Scalar(1)); };
  if (!is_flat()) return {};
  const Index flattest = softest;
  for (Index n = 0; n < flat.isometric + flat.other + problem.normal_directions(point.cols()); ++n) {
    sizes.minCoeff(&softest);
    sizes(softest) = infinity<Scalar>();
  }
  if (!is_flat()) return concatenate("a symmetry that moves ", moved_by(flattest), " may be one that is not proved; ");
  return concatenate("the loss is all but flat along a move of ", moved_by(softest),
                     " that is no known symmetry, as at a fold; ");
}

}  // namespace popgrad::detail
