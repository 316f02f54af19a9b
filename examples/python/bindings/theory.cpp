#include "define.hpp"
#include "popgrad/theory/critical_manifold.hpp"
#include "popgrad/theory/expected_f.hpp"
#include "popgrad/theory/l_function.hpp"
#include "popgrad/theory/multilayer.hpp"
#include "popgrad/theory/normal_equation.hpp"
#include "popgrad/theory/one_neuron.hpp"
#include "popgrad/theory/orthogonal_group.hpp"
#include "popgrad/theory/symmetric_flow.hpp"
#include "popgrad/theory/symmetric_lemmas.hpp"
#include "popgrad/theory/two_neurons.hpp"

namespace popgrad::python {

namespace {

using Matrices = std::vector<Matrix<double>>;

void bind_critical_points(py::module_& module) {
  define(
      module, "angle_matrix", [](const Array& rows, const Array& columns) { return angle_matrix(rows, columns); },
      "Entry (i, j) is the angle between column i of `rows` and column j of `columns`, accurate at 0 and π too.",
      "rows"_a, "columns"_a);
  define(
      module, "normal_equation", [](const Array& w, const Array& v) { return normal_equation(w, v); },
      "The terms of Eq 14 and its residual, as a NormalEquation.", "students"_a, "teachers"_a);
  define(
      module, "m_matrix", [](const Array& w) { return m_matrix(w); },
      "M of Eq 25, K² × K, with the pair (i, j) in row i·K + j. Only directions count.", "students"_a);
  define(
      module, "m_star_matrix", [](const Array& w, const Array& v) { return m_star_matrix(w, v); },
      "M* of Eq 26, K² × M. Row i·K + j of M w̄ − M* w̄* is 2π e_j·∇_i J.", "students"_a, "teachers"_a);
  define(
      module, "reduced_m_matrix", [](const Array& w) { return reduced_m_matrix(w); },
      "M_r of Eq 28, K × K: the rows (i, i) of M.", "students"_a);
  define(
      module, "reduced_m_star_matrix", [](const Array& w, const Array& v) { return reduced_m_star_matrix(w, v); },
      "M_r* of Eq 28, K × M: the rows (i, i) of M*.", "students"_a, "teachers"_a);
  define(
      module, "critical_magnitudes", [](const Array& w, const Array& v) { return critical_magnitudes(w, v); },
      "Solves Eq 28 for the norms that go with the directions of `students`. Returns CriticalMagnitudes.", "students"_a,
      "teachers"_a);
  define(
      module, "l_matrix", [](const Array& e_star, const Array& w) { return l_matrix(e_star, w); },
      "K × K, with the entries L_ij of Eq 32. Only directions count. Raises ValueError where M_r is singular.",
      "e_star"_a, "students"_a);
  define(
      module, "l_test", [](const Array& w, const Array& v) { return l_test(w, v); },
      "Theorem 3: if some L_ij has one sign for every teacher, no norms make these directions critical.\nReturns an "
      "LTest.",
      "students"_a, "teachers"_a);
  define(
      module, "teacher_complement", [](const Array& v) { return teacher_complement(v); },
      "An orthonormal basis, d × (d − rank), of all that is orthogonal to the teachers.", "teachers"_a);
  define(
      module, "teacher_fixing_map",
      [](const Array& v, const Array& rotation) { return teacher_fixing_map(v, rotation); },
      "The d × d map of Lemma 1 that fixes every teacher and acts as the orthogonal matrix `rotation` in the basis\n"
      "teacher_complement(teachers).",
      "teachers"_a, "rotation"_a);
  define(
      module, "orbit_dimension", [](const Array& w, const Array& v) { return orbit_dimension(w, v); },
      "The dimension of the students' orbit under the maps that fix the teachers: Theorem 2.", "students"_a,
      "teachers"_a);
}

void bind_two_neurons(py::module_& module) {
  define(
      module, "planar_m_matrix", [](double theta) { return planar_m_matrix(theta); },
      "M, 4 × 2, for two students at an angle θ in [0, π]: Eq 36, corrected.", "theta"_a);
  define(
      module, "planar_l", [](double theta, double phi) { return planar_l(theta, phi); },
      "Eq 37–46 for students at the angles 0 and θ of a plane, and a teacher at φ. Returns a PlanarL.", "theta"_a,
      "phi"_a);
  define(
      module, "cone_side", [](const Array& point, const Array& edges) { return cone_side(point, edges); },
      "The ConeSide of `point` with respect to the cone of the two columns of `edges`.", "point"_a, "edges"_a);
  define(
      module, "cone_test", [](const Array& w, const Array& v) { return cone_test(w, v); },
      "Theorem 4, corrected: two students are not critical if all teachers lie in their plane, and all inside or all\n"
      "outside their cone. Returns a Criticality.",
      "students"_a, "teachers"_a);
}

void bind_one_neuron(py::module_& module) {
  define(
      module, "lyapunov_matrix", [](double theta) { return lyapunov_matrix(theta); }, "M(θ) of Eq 50, for θ in [0, π].",
      "theta"_a);
  define(
      module, "lyapunov_rate", [](const Array& w, const Array& v) { return lyapunov_rate(w, v); },
      "The rate of ½ |w − w*|² along the flow of one student: Eq 49, corrected.", "student"_a, "teacher"_a);
  define(
      module, "basin_radius", [](double epsilon, Index d) { return basin_radius(epsilon, d); },
      "The largest r/|w*| for which Theorem 6 promises the chance (1 − ε)/2: Eq 55.", "epsilon"_a, "dimension"_a);
  define(
      module, "basin_probability_bound", [](double t, Index d) { return basin_probability_bound(t, d); },
      "The chance that Theorem 6 promises at this radius, or 0 where it promises nothing.",
      "radius_over_teacher_norm"_a, "dimension"_a);
  define(
      module, "basin_probability", [](double t, Index d) { return basin_probability(t, d); },
      "The exact chance that a start uniform in the ball of radius r has |w − w*| < |w*|.",
      "radius_over_teacher_norm"_a, "dimension"_a);
}

void bind_group(py::module_& module) {
  using Group = OrthogonalGroup<double>;
  auto type = define_class<Group>(
      module, "OrthogonalGroup",
      [](py::handle elements) {
        return Group(take<Matrices>({"OrthogonalGroup", "elements", elements}));
      },
      [](const Group& self) { return py::make_tuple(give(self.elements())); },
      "A finite group of orthogonal d × d matrices, the identity first: Eq 64.", "elements"_a);
  type.def_static(
      "cyclic",
      [](py::handle order) {
        return Group::cyclic(take<Index>({"OrthogonalGroup.cyclic", "order", order}));
      },
      "cyclic(order)\n--\n\nThe cyclic shifts of the axes, which is the group of Theorem 7.", "order"_a);
  type.def_property_readonly("size", &Group::size, "The number of elements.");
  type.def_property_readonly("dimension", &Group::dimension, "d.");
  type.def_property_readonly(
      "elements", [](const Group& self) { return give(self.elements()); }, "Copies of them.");
  type.def("__repr__", [](const Group& self) {
    return detail::concatenate("OrthogonalGroup(size=", self.size(), ", dimension=", self.dimension(), ")");
  });
  define(
      type, "orbit", [](const Group& self, const Array& w) { return self.orbit(w); },
      "The d × K neurons P₁ w, ..., P_K w.", "w"_a);
  define(
      type, "gradient", [](const Group& self, const Array& w, const Array& v) { return self.gradient(w, v); },
      "+∇J in the first student, when students and teachers are the orbits of these two: Eq 67.", "student"_a,
      "teacher"_a);
}

void bind_symmetric_plane(py::module_& module) {
  define(
      module, "symmetric_weights", [](double x, double y, Index k) { return symmetric_weights(x, y, k); },
      "The K × K students of Theorem 7, with x on the diagonal and y off it.", "x"_a, "y"_a, "width"_a);
  define(
      module, "symmetric_coordinates", [](const Array& w) { return symmetric_coordinates(w); },
      "The SymmetricCoordinates (x, y) nearest to K × K students.", "students"_a);
  define(
      module, "symmetric_angles", [](double x, double y, Index k) { return symmetric_angles(x, y, k); },
      "The SymmetricAngles of Eq 70.", "x"_a, "y"_a, "width"_a);
  define(
      module, "symmetric_gradient", [](double x, double y, Index k) { return symmetric_gradient(x, y, k); },
      "(∇ₓJ, ∇ᵧJ) of Eq 69: the diagonal and off-diagonal entries of `gradient`.", "x"_a, "y"_a, "width"_a);
  define(
      module, "symmetric_saddle", [](Index k) { return symmetric_saddle(k); }, "The x = y of Theorem 7's saddle.",
      "width"_a);
  define(
      module, "symmetric_flow",
      [](double x, double y, Index k, const std::vector<double>& times, double tolerance, Index max_steps) {
        SymmetricFlowOptions options;
        options.tolerance = tolerance;
        options.max_steps = max_steps;
        return symmetric_flow(x, y, k, times, options);
      },
      "The flow of Eq 69 from (x, y) at time 0, at the ascending `times`. Returns a SymmetricTrajectory.", "x"_a, "y"_a,
      "width"_a, "times"_a, py::kw_only(), "tolerance"_a = SymmetricFlowOptions().tolerance,
      "max_steps"_a = SymmetricFlowOptions().max_steps);
}

void bind_symmetric_lemmas(py::module_& module) {
  define(
      module, "in_symmetric_region",
      [](double x, double y, double margin) { return in_symmetric_region(x, y, margin); },
      "Whether (x, y) lies in Lemma 4's triangle y ≥ 0, x ≤ 1, x ≥ y + margin.", "x"_a, "y"_a, "margin"_a);
  define(
      module, "symmetric_margin", [](Index k) { return symmetric_margin(k); },
      "By Lemma 4's proof, the flow never leaves a triangle of a smaller margin than this.", "width"_a);
  define(
      module, "symmetric_edge_flows", [](double x, double y, Index k) { return symmetric_edge_flows(x, y, k); },
      "The EdgeFlows f₁, f₂ and f₃ of Eq 76, 77 and 83.", "x"_a, "y"_a, "width"_a);
  define(
      module, "symmetric_to_beta", [](double x, double y, Index k) { return symmetric_to_beta(x, y, k); },
      "The BetaCoordinates of Lemma 5, for x > y ≥ 0.", "x"_a, "y"_a, "width"_a);
  define(
      module, "symmetric_from_beta",
      [](double beta, double epsilon, Index k) { return symmetric_from_beta(beta, epsilon, k); },
      "The (x, y) of Eq 85, for 1 ≤ β < √K and ε > 0.", "beta"_a, "epsilon"_a, "width"_a);
  define(
      module, "symmetric_f3_terms", [](double beta, Index k) { return symmetric_f3_terms(beta, k); },
      "The F3Terms of Eq 90–93, for 1 ≤ β < √K.", "beta"_a, "width"_a);
  define(
      module, "symmetric_diagonal_flow",
      [](double start, Index k, double time) { return symmetric_diagonal_flow(start, k, time); },
      "x(t) on the flow from x = y = start > 0: Lemma 9, corrected.", "start"_a, "width"_a, "time"_a);
}

}  // namespace

void bind_theory(py::module_& module) {
  module.attr("max_theory_entries") = max_theory_entries;
  define(
      module, "expected_f", [](const Array& e, const Array& w) { return expected_f(e, w); },
      "E[F(e, w)] = E[1(e·x > 0) σ(w·x) x] for x ~ N(0, I): Theorem 1. The length of `e` is ignored.", "e"_a, "w"_a);
  define(
      module, "sector_moment", [](double angle, Index d) { return sector_moment(angle, d); },
      "E[x xᵀ] over a sector of this angle in the plane of the first two axes: Eq 3.", "angle"_a, "dimension"_a);
  define(
      module, "multilayer_gradient",
      [](const Matrices& student, const Matrices& teacher, const Array& inputs) {
        return multilayer_gradient(student, teacher, inputs);
      },
      "Proposition 2: the MultilayerGradient of the loss on the d × N `inputs`, a column a sample. A network is a "
      "list\n"
      "of layers from the inputs up, each with a column for each of its nodes. One layer is the network of `gradient`.",
      "student"_a, "teacher"_a, "inputs"_a);
  bind_critical_points(module);
  bind_two_neurons(module);
  bind_one_neuron(module);
  bind_group(module);
  bind_symmetric_plane(module);
  bind_symmetric_lemmas(module);
}

}  // namespace popgrad::python
