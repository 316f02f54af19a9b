/// The loss against one teacher and its derivatives by Hermite series, with the sums over pairs for what those leave
/// out. Each call returns nothing if a network cannot be expanded.
#pragma once

#include "popgrad/core/lazy.hpp"
#include "popgrad/landscape/engine/coordinates.hpp"
#include "popgrad/landscape/series/series_moments.hpp"
#include "popgrad/landscape/series/series_sums.hpp"
#include "popgrad/simd/series/mixture_lanes.hpp"

namespace popgrad::detail {

/// All that the sums over pairs need, but the student. Networks are standardised.
template <class Scalar>
struct PairsAgainst {
  const Network<Scalar>* teacher;
  ResidualKernel<Scalar> kernel;
  Need depth;       ///< the highest derivative that the pre-activations are asked for
  bool is_centred;  ///< whether the output bias is optimal

  PairSums<Scalar, ResidualKernel<Scalar>> sums(const char* function, const Network<Scalar>& student) const {
    PairSums<Scalar, ResidualKernel<Scalar>> pairs(residual_of(student, *teacher), kernel, function, depth);
    if (is_centred) pairs.centre();
    return pairs;
  }
};

template <class Scalar, class Vec = Lanes<double>>
class SeriesPath {
 public:
  /// The teacher and the activations must outlive it.
  explicit SeriesPath(PairsAgainst<Scalar> pairs)
      : pairs_(std::move(pairs)),
        expansion_(expansion_of<Vec>(*pairs_.kernel.student)),
        most_chunks_(expansion_.most_chunks) {
    const bool has_two = pairs_.kernel.teacher != pairs_.kernel.student;
    const Expansion<Vec> teacher_expansion = has_two ? expansion_of<Vec>(*pairs_.kernel.teacher) : expansion_;
    is_exact_ = expansion_.is_finite_series && teacher_expansion.is_finite_series;
    use_lanes(pairs_.kernel);
    // Where the alternative is quadrature, a series is worth many terms.
    if (!has_formula(*pairs_.kernel.student, *pairs_.kernel.teacher))
      chunks_if_long_ = most_chunks_ = std::max<Index>(128, most_chunks_);
    const std::vector<double> any_partner{1};
    const Index chunks = std::max(most_chunks_, teacher_expansion.most_chunks);
    has_teacher_ = teachers_.assign(*pairs_.teacher, -1, teacher_expansion, Need::loss,
                                    {tolerance(Need::hessian), chunks, any_partner});
    for (Index chunk = 0; has_teacher_ && chunk <= teachers_.series().chunks(); ++chunk) {
      teacher_tails_.push_back(teachers_.series().largest_tail(chunk));
    }
  }

  /// c₀, the student's output bias less the teacher's.
  std::optional<double> constant(const Network<Scalar>& student) const {
    const Lease work;
    if (!expand(student, Need::loss, *work)) return std::nullopt;
    return constant_of(student, *work);
  }

  std::optional<Scalar> loss(const char* function, const Network<Scalar>& student) const {
    const Lease work;
    if (!expand(student, Need::loss, *work)) return std::nullopt;
    double total = sums(Need::loss, *work).loss();
    if (const auto rest = left_out(function, student, work->left_out)) total += rest->restricted_loss();
    total += teacher_loss_.get([&] { return std::make_unique<double>(teacher_loss(function)); });
    const double constant = constant_of(student, *work);
    return static_cast<Scalar>(total + constant * (mean_of(*work) + constant / 2));
  }

  /// As standard columns.
  std::optional<Matrix<Scalar>> gradient(const char* function, const Network<Scalar>& student,
                                         Scalar* mean_error) const {
    const Lease work;
    if (!expand(student, Need::gradient, *work)) return std::nullopt;
    const double constant = constant_of(student, *work);
    if (mean_error != nullptr) *mean_error = static_cast<Scalar>(mean_of(*work) + constant);
    Matrix<Scalar> columns = narrowed(sums(Need::gradient, *work).columns(Vec::all(constant)));
    if (const auto rest = left_out(function, student, work->left_out)) columns += rest->gradient();
    return columns;
  }

  /// An optimal output bias moves against the student's mean.
  std::optional<Matrix<Scalar>> hessian_times(const char* function, const Network<Scalar>& student,
                                              const Matrix<Scalar>& moves) const {
    const Lease work;
    if (!expand(student, Need::hessian, *work)) return std::nullopt;
    work->students.set_moves(student.weights.template cast<double>(), moves.template cast<double>());
    const Dual<Vec> constant{Vec::all(constant_of(student, *work)),
                             Vec::all(pairs_.is_centred ? -work->students.mean_change() : 0)};
    Matrix<Scalar> columns = narrowed(sums(Need::hessian, *work).columns(constant));
    if (const auto rest = left_out(function, student, work->left_out)) columns += rest->hessian_times(moves);
    return columns;
  }

  /// Makes `kernel` take the Hessian's moments from the series, for each pair that it can.
  void speed_up(const Network<Scalar>& student, ResidualKernel<Scalar>& kernel) const {
    const auto work = std::make_shared<Lease>();
    if (!expand(student, Need::hessian, **work)) return;
    use_lanes(kernel);
    const auto& teachers = teacher_derivatives_.get([&] { return std::make_unique<DerivativeSeries<Vec>>(teachers_); });
    const auto moments = std::make_shared<SeriesMoments<Vec>>((*work)->students, teachers, tolerance(Need::hessian));
    kernel.shortcut = [work, moments](Index p, Index q, const NeuronPair<Scalar>& pair) {
      return (*moments)(p, q, pair);
    };
  }

 private:
  struct Workspace {
    ExpandedNetwork<Vec> students;
    PartnerLists left_out;
  };

  /// Borrows this thread's workspace. A user's activation that calls the library finds none there, and makes another.
  class Lease {
   public:
    Lease() : work_(spare() ? std::move(spare()) : std::make_unique<Workspace>()) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { spare() = std::move(work_); }

    Workspace& operator*() const { return *work_; }
    Workspace* operator->() const { return work_.get(); }

   private:
    static std::unique_ptr<Workspace>& spare() {
      thread_local std::unique_ptr<Workspace> workspace;
      return workspace;
    }

    std::unique_ptr<Workspace> work_;
  };

  /// Only networks that could be expanded reach the kernel, so their norms are in range.
  static void use_lanes(ResidualKernel<Scalar>& kernel) {
    kernel.table_of = MixtureLanes<Vec>::template table<Scalar>;
    if (has_formula(*kernel.student, *kernel.teacher)) kernel.cost = std::min<Index>(kernel.cost, 50'000);
  }

  /// Of each pair's tail. Second derivatives weigh the n-th term by n², so they stop later.
  double tolerance(Need need) const {
    return is_exact_ ? 0 : static_cast<double>(epsilon<Scalar>()) / (need == Need::hessian ? 64 : 1);
  }

  static Matrix<Scalar> narrowed(Matrix<double>&& columns) {
    if constexpr (std::is_same_v<Scalar, double>) {
      return std::move(columns);
    } else {
      return columns.cast<Scalar>();
    }
  }

  bool expand(const Network<Scalar>& student, Need need, Workspace& work) const {
    return has_teacher_ && work.students.assign(student, 1, expansion_, std::min(need, pairs_.depth),
                                                {tolerance(need), most_chunks_, teacher_tails_, chunks_if_long_});
  }

  SeriesSums<Vec> sums(Need need, Workspace& work) const {
    return {work.students, teachers_, tolerance(need), work.left_out};
  }

  double mean_of(const Workspace& work) const { return work.students.mean() + teachers_.mean(); }

  double constant_of(const Network<Scalar>& student, const Workspace& work) const {
    return pairs_.is_centred ? -mean_of(work) : student.output_bias - pairs_.teacher->output_bias;
  }

  /// The sums over the listed pairs, if there are any.
  std::optional<PairSums<Scalar, ResidualKernel<Scalar>>> left_out(const char* function, const Network<Scalar>& student,
                                                                   const PartnerLists& partners) const {
    if (std::all_of(partners.begin(), partners.end(), [](const auto& list) { return list.empty(); }))
      return std::nullopt;
    PairSums<Scalar, ResidualKernel<Scalar>> rest(residual_of(student, *pairs_.teacher), pairs_.kernel, function,
                                                  pairs_.depth);
    rest.restrict_to(partners);
    return rest;
  }

  /// ½ E teacher², without its output bias.
  double teacher_loss(const char* function) const {
    const Network<Scalar> none{Matrix<Scalar>(pairs_.teacher->weights.rows(), 0)};
    ExpandedNetwork<Vec> nobody;
    nobody.assign(none, 1, expansion_, Need::loss, {tolerance(Need::loss), 1, teacher_tails_});
    PartnerLists partners;
    const double total = SeriesSums<Vec>(teachers_, nobody, tolerance(Need::loss), partners).loss();
    const auto rest = left_out(function, none, partners);
    return rest ? total + rest->restricted_loss() : total;
  }

  PairsAgainst<Scalar> pairs_;
  Expansion<Vec> expansion_;
  Index most_chunks_;
  Index chunks_if_long_ = 32;
  bool is_exact_;
  bool has_teacher_;
  ExpandedNetwork<Vec> teachers_;
  std::vector<double> teacher_tails_;
  Lazy<double> teacher_loss_;
  Lazy<DerivativeSeries<Vec>> teacher_derivatives_;
};

}  // namespace popgrad::detail
