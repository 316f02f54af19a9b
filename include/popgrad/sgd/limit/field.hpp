/// The equations of the limit as a vector field, with its Jacobian and its stability.
#pragma once

#include "popgrad/sgd/limit/difference_jacobian.hpp"
#include "popgrad/sgd/limit/scales.hpp"
#include "popgrad/sgd/limit/symmetric_students.hpp"

namespace popgrad::detail {

template <class Real>
class OrderParameterField final : public VectorField<Real> {
 public:
  /// Of the time since a stretch began, which the state keeps. It is empty while the controls are constant.
  using Course = std::function<LimitControls<Real>(Real time)>;

  OrderParameterField(LimitEquations<Real>& equations, const Matrix<Real>& start)
      : equations_(equations),
        spectrum_(equations.spectrum),
        model_(equations.model),
        students_(equations.students),
        scales_(equations),
        symmetric_(equations, start) {
    for (const auto& part : equations.errors.parts) {
      const auto pairs = static_cast<double>(students_ * part.law.top.size());
      precision_ = std::max(precision_, part.method.precision(equations.errors.shares_bias()));
      work_ += pairs * pairs / 8 + 300 + (part.method.is_quadrature() ? 1e5 * pairs : 0) +
               static_cast<double>(jacobian_size());
    }
  }

  /// Starts a stretch of this length.
  void begin(LimitControls<Real> controls, Course course, Real length) {
    now_ = std::move(controls);
    course_ = std::move(course);
    length_ = length;
  }

  /// Whether the last velocity was finite.
  bool is_finite() const { return is_finite_; }

  Real output_scale() const { return scales_.output(); }

  void velocity(const Matrix<Real>& y, Matrix<Real>& result) override {
    set_time(y);
    equations_.velocity(y, now_, result);
    if (has_clock()) result(equations_.clock_row, 0) = 1;
    is_finite_ = result.allFinite();
  }

  void measure(const Matrix<Real>& y, Matrix<Real>& sizes, Matrix<Real>& noise) override {
    set_time(y);
    scales_.measure(y, now_, sizes, noise);
    if (has_clock()) sizes(equations_.clock_row, 0) = y(equations_.clock_row, 0) + std::min(length_, 1 / now_.rate);
    noise *= precision_;
  }

  /// As P falls, the same error in it stands for a larger one in the weights.
  void shrink(const Matrix<Real>& from, const Matrix<Real>& to, Matrix<Real>& sizes) const override {
    const Vector<Real> before = scales_.seen_norms(from).outside;
    const Vector<Real> after = scales_.seen_norms(to).outside;
    const auto share = [&](Index i) { return after(i) < before(i) ? after(i) / before(i) : 1; };
    for (Index i = 0; i < students_; ++i) {
      for (Index row = equations_.first_cell; row < equations_.first_top; ++row) {
        sizes(row, i) *= std::max(share(i), share((row - equations_.first_cell) % students_));
      }
    }
  }

  /// Weight decay can shrink a neuron without end. Before its squared norm underflows, it becomes zero.
  bool retract(Matrix<Real>& y) override {
    bool has_changed = symmetric_.restore(y);
    const Vector<Real> norms = equations_.norms(y);
    if (model_.is_on_sphere) {
      equations_.scale(y, norms.cwiseInverse());
      return true;
    }
    for (Index i = 0; i < students_; ++i) {
      if (norms(i) == 0 || !scales_.has_vanished(y, i, norms(i))) continue;
      equations_.scale(y, Vector<Real>::Ones(students_) - Vector<Real>::Unit(students_, i));
      y.col(i).head(equations_.bias_row).setZero();
      has_changed = true;
    }
    return has_changed;
  }

  /// A growth rate within the error of the differences counts as none.
  std::optional<Real> escape_time(const Matrix<Real>& y) override {
    if (implicit_cost() > 4000 || !linearise(y)) return std::nullopt;
    const Real growth = jacobian_.growth_rate();
    return growth <= unresolved_rate() ? 0 : -2 * std::log(epsilon<Real>()) / growth;
  }

  /// Where some direction is neutral to first order: whether a student that is moved towards a teacher, or away from
  /// it, goes on in that direction.
  bool is_on_plateau(const Matrix<Real>& y) override {
    if (equations_.layout.weights == 0 || implicit_cost() > 4000 || !linearise(y)) return false;
    if (jacobian_.growth_rate() < -unresolved_rate()) return false;
    const Matrix<Real> directions = polar(spectrum_.teachers).directions;
    const Vector<Real> norms = equations_.norms(y);
    Matrix<Real> moves;
    Matrix<Real> sizes;
    Matrix<Real> noise;
    measure(y, sizes, noise);
    for (Index i = 0; i < students_; ++i) {
      for (Index p = 0; p < directions.cols(); ++p) {
        for (const Real distance : {0.3, -0.3, 0.05, -0.05}) {
          Matrix<Real> moved = y;
          moved.col(i).head(spectrum_.rows()) += distance * norms(i) * directions.col(p);
          if (model_.is_on_sphere) equations_.scale(moved, equations_.norms(moved).cwiseInverse());
          velocity(moved, moves);
          const Real speed = moves.col(i).head(spectrum_.rows()).dot(directions.col(p));
          if ((distance > 0 ? speed : -speed) > 1000 * noise.col(i).head(spectrum_.rows()).norm()) return true;
        }
      }
    }
    return false;
  }

  /// In explicit steps of six evaluations: 64 evaluations and one for each entry, then the Schur form and six factors.
  double implicit_cost() const override {
    if (jacobian_size() > largest_implicit_size) return std::numeric_limits<double>::infinity();
    const auto size = static_cast<double>(jacobian_size());
    return (64 + size + size * size * size / work_) / 6;
  }

  bool linearise(const Matrix<Real>& y) override {
    if (students_ == 0) return false;
    Matrix<Real> units;
    Matrix<Real> unused;
    measure(y, units, unused);
    const Vector<Real> norms = scales_.seen_norms(y).whole;
    for (Index c = 0; c < spectrum_.cells(); ++c) {
      const Index row = equations_.cell_row(c);
      units.middleRows(row, students_) = y.middleRows(row, students_)
                                             .cwiseAbs()
                                             .cwiseMax(spectrum_.cell_shares(c) * norms.lazyProduct(norms.transpose()));
    }
    // An entry that is zero has no size of its own.
    for (auto row : units.rowwise()) row = (row.array() > 0).select(row, row.maxCoeff() > 0 ? row.maxCoeff() : 1);
    return jacobian_.compute(*this, y, units, free_entries(y));
  }

  /// The way off a plateau may still be below the tolerance, so a step may let it grow by at most √e.
  bool factorise(const Real& shift) override {
    if (2 * jacobian_.growth_rate() > shift) return false;
    jacobian_.factorise(shift);
    return true;
  }

  void solve(Matrix<Real>& v) override { jacobian_.solve(v); }

 private:
  static constexpr Index largest_implicit_size = 2048;

  bool has_clock() const { return course_ && students_ > 0; }

  void set_time(const Matrix<Real>& y) {
    if (has_clock()) now_ = course_(y(equations_.clock_row, 0));
  }

  Real unresolved_rate() const { return 64 * precision_ / std::sqrt(epsilon<Real>()) * jacobian_.fastest_rate(); }

  /// At most.
  Index jacobian_size() const {
    const Index vectors = equations_.clock_row - (equations_.layout.weights > 0 ? 0 : spectrum_.rows());
    return students_ * vectors - spectrum_.cells() * students_ * (students_ - 1) / 2;
  }

  /// A zero neuron that does not move is left out, so that rounding does not start it.
  std::vector<FreeEntry> free_entries(const Matrix<Real>& y) {
    const LimitEquations<Real>& state = equations_;
    Matrix<Real> moves;
    const auto is_zero = [&](Index i) { return y.col(i).head(state.first_top).isZero(0); };
    const auto is_still = [&](Index i) {
      if (is_zero(i) && moves.size() == 0) velocity(y, moves);
      return is_zero(i) && moves.col(i).head(state.clock_row).isZero(0);
    };
    const auto place = [&](Index row, Index column) { return column * y.rows() + row; };
    std::vector<FreeEntry> entries;
    const auto add_rows = [&](Index i, Index first, Index count) {
      for (Index row = first; row < first + count; ++row) entries.push_back({place(row, i), place(row, i)});
    };
    for (Index i = 0; i < students_; ++i) {
      if (is_still(i)) continue;
      add_rows(i, 0, state.layout.weights > 0 ? state.first_cell : 0);
      for (Index k = 0; k < students_; ++k) {
        for (Index c = is_still(k) ? spectrum_.cells() : 0; c < spectrum_.cells(); ++c) {
          const FreeEntry entry{place(state.cell_row(c) + k, i), place(state.cell_row(spectrum_.mirror(c)) + i, k)};
          if (entry.mirror <= entry.place) entries.push_back(entry);
        }
      }
      add_rows(i, state.first_top, state.layout.heads);
      add_rows(i, state.bias_row, state.layout.biases);
    }
    add_rows(0, state.clock_row, has_clock() ? 1 : 0);
    return entries;
  }

  LimitEquations<Real>& equations_;
  const Spectrum<Real>& spectrum_;
  const SampledModel<Real>& model_;
  Index students_;
  LimitControls<Real> now_{};
  Course course_;
  Real length_ = 0;
  LimitScales<Real> scales_;
  SymmetricStudents<Real> symmetric_;
  Real precision_ = 0;
  double work_ = 0;  ///< of a velocity
  DifferenceJacobian<Real> jacobian_;
  bool is_finite_ = true;
};

}  // namespace popgrad::detail
