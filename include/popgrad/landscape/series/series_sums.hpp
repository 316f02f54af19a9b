/// The loss of expanded students against an expanded teacher, and its derivatives, as sums of Hermite series.
///
/// A pair whose series is too short is left out, and listed for the sums over pairs. Those are nearly parallel or
/// opposite, and have a kink or a large norm; a student's pair with itself counts too.
#pragma once

#include "popgrad/landscape/engine/pair_sums.hpp"
#include "popgrad/landscape/series/expanded_network.hpp"
#include "popgrad/simd/series/pair_series.hpp"

namespace popgrad::detail {

template <class Vec>
class SeriesSums {
 public:
  /// The teacher's top weights are negated. Each sum writes the pairs that it leaves out to `left_out`.
  SeriesSums(const ExpandedNetwork<Vec>& students, const ExpandedNetwork<Vec>& teachers, double tolerance,
             PartnerLists& left_out)
      : students_(students), teachers_(teachers), tolerance_(tolerance), left_out_(left_out) {}

  /// ½ E student² − E[student · teacher], without output biases.
  double loss() const {
    Vector<double> parts(round_up(students_.count(), Vec::size));
    sum<false>(Vec::all(0), nullptr, [&](Index first, const Vec& own, const StudentMeans<Vec>& means) {
      (Vec::load(students_.top() + first) * multiply_add(Vec::all(-0.5), own, means.value)).store(&parts[first]);
    });
    return parts.head(students_.count()).sum();
  }

  /// The gradient as standard columns, where the residual has the further term `constant`. For a Dual it is the
  /// gradient's change along the students' moves.
  template <class Number>
  Matrix<double> columns(const Number& constant) const {
    constexpr bool moving = !std::is_same_v<Number, Vec>;
    const Index d = students_.neurons().dimension();
    Matrix<double> result(d + 2, students_.count());
    sum<moving>(constant, &result, [&](Index first, const Number&, const StudentMeans<Number>& means) {
      const Number factor = factor_of<moving>(first);
      double top[Vec::size], bias[Vec::size];
      wanted(means.value).store(top);
      wanted(factor * means.slope).store(bias);
      for (Index lane = 0, i = first; lane < Vec::size && i < students_.count(); ++lane, ++i) {
        result(d, i) = top[lane];
        result(d + 1, i) = bias[lane];
      }
    });
    return result;
  }

 private:
  static Vec wanted(const Vec& gradient) { return gradient; }
  static Vec wanted(const Dual<Vec>& gradient) { return gradient.change; }

  /// a/ℓ.
  template <bool moving>
  auto factor_of(Index first) const {
    return (Vec::all(1) / Vec::load(students_.lengths() + first)) *
           load_at<Vec>(students_.template top<moving>(), first);
  }

  /// Up to this cosine every pair's series converges.
  double safe_cosine(const ExpandedNetwork<Vec>& partners) const {
    const Index chunks = std::min(students_.series().chunks(), partners.series().chunks());
    const double tails = students_.series().largest_tail(chunks) * partners.series().largest_tail(chunks);
    if (tails <= tolerance_) return 2;
    return std::pow(tolerance_ / tails, 1.0 / static_cast<double>(chunks * chunk_terms));
  }

  /// Calls finish(first, value against the students, all means) for each vector of students.
  template <bool moving, class Number, class Finish>
  void sum(const Number& constant, Matrix<double>* result, const Finish& finish) const {
    const Index count = students_.count();
    left_out_.resize(count);
    for (std::vector<Index>& partners : left_out_) partners.clear();
    const double safe_students = safe_cosine(students_);
    const double safe_teachers = safe_cosine(teachers_);
    const auto kernel = [&](Index first, const StripColumn<Vec>& with_students, const StripColumn<Vec>& with_teachers) {
      const auto coefficients = students_.template coefficients<moving>();
      PairSeries<Vec, std::decay_t<decltype(coefficients)>> series(students_.series(), coefficients, first,
                                                                   factor_of<moving>(first), tolerance_);
      const auto leave_out = [&](Index offset) { return LeaveOut{&left_out_[first], offset}; };
      series.add(students_.series(), count, students_.template masses<moving>(), with_students, safe_students,
                 leave_out(0));
      const Number own = series.means().value;
      series.add(teachers_.series(), teachers_.count(), teachers_.masses(), with_teachers, safe_teachers,
                 leave_out(count));
      series.add_constant(constant);
      finish(first, own, series.means());
      const Number self = factor_of<moving>(first) * series.means().bend;
      return OwnWeights<Vec>{wanted(self), value_of(self)};
    };
    Strips<Vec>(students_.neurons(), teachers_.neurons(), moving ? &students_.moves() : nullptr)
        .sum(100, kernel, result != nullptr ? result->data() : nullptr, result != nullptr ? result->rows() : 0);
  }

  struct LeaveOut {
    std::vector<Index>* lanes;
    Index offset;

    void operator()(Index lane, Index q) const { lanes[lane].push_back(offset + q); }
  };

  const ExpandedNetwork<Vec>& students_;
  const ExpandedNetwork<Vec>& teachers_;
  double tolerance_;
  PartnerLists& left_out_;
};

}  // namespace popgrad::detail
