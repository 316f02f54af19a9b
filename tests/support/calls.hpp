/// Every call that takes a landscape, run briefly and compared with that landscape's own loss and derivatives.
/// A new call is one more line in the list at the end.
#pragma once

#include "support/catch.hpp"
#include "support/studies.hpp"

namespace studies {

/// The point lies on the landscape's constraint, and is not critical.
using Call = Choice<void(const AnyLandscape&, const MatrixXd&)>;

inline void check_loss(const AnyLandscape& landscape, const MatrixXd& point, double reported) {
  CHECK_THAT(reported, support::WithinRel(landscape.loss(point), 1e-9) || support::WithinAbs(0, 1e-14));
}

inline popgrad::DescentOptions few_steps() {
  popgrad::DescentOptions options;
  options.step = 1e-3;
  options.max_steps = 4;
  return options;
}

template <class Method>
void try_descend(const AnyLandscape& landscape, const MatrixXd& point) {
  const auto run = popgrad::descend(landscape, point, Method(), few_steps());
  check_loss(landscape, run.point, run.loss);
  CHECK(run.loss < landscape.loss(point));
}

inline void try_flow(const AnyLandscape& landscape, const MatrixXd& point) {
  popgrad::FlowOptions flow_options;
  flow_options.tolerance = 1e-6;
  const auto run = popgrad::flow(landscape, point, {0.01}, flow_options);
  CHECK(run.status == popgrad::Status::completed);
  CHECK(landscape.loss(run.last_point) < landscape.loss(point));
}

inline void try_classify(const AnyLandscape& landscape, const MatrixXd& point) {
  const auto found = popgrad::classify(landscape, point, {1e-6, {}, {}});
  CHECK(found.kind == popgrad::Kind::not_critical);
  CHECK_THAT(found.eigenvalues.sum(), support::WithinRel(landscape.hessian(point).trace(), 1e-9));
}

inline void try_census(const AnyLandscape& landscape, const MatrixXd& point) {
  popgrad::CensusOptions options;
  options.runs = 2;
  options.threads = 1;
  options.descent = few_steps();
  options.start = [&](Eigen::Index /*run*/, std::mt19937_64& /*engine*/) { return point; };
  options.descent.loss_target = (landscape.loss(point) + popgrad::descend(landscape, point, few_steps()).loss) / 2;
  CHECK(popgrad::census(landscape, options).global == 2);
}

inline void try_newton(const AnyLandscape& landscape, const MatrixXd& point) {
  const auto found = popgrad::newton(landscape, point, {0.05});
  check_loss(landscape, found.point, found.loss);
}

inline void try_lowest_modes(const AnyLandscape& landscape, const MatrixXd& point) {
  const auto modes = popgrad::lowest_modes(landscape, point, 1);
  const MatrixXd hessian = landscape.hessian(point);
  const VectorXd direction = modes.directions.at(0).reshaped();
  CHECK((hessian * direction - modes.eigenvalues(0) * direction).norm() < 1e-9 * hessian.norm() * direction.norm());
}

inline void try_split(const AnyLandscape& landscape, const MatrixXd& point) {
  const auto found = popgrad::split(landscape, point);
  check_loss(landscape, found.point, found.loss);
  CHECK((found.neuron >= 0) == (found.loss < (1 - 1e-12) * landscape.loss(point)));
}

inline void try_barrier(const AnyLandscape& landscape, const MatrixXd& point) {
  int reports = 0;
  const auto briefly = [&](const popgrad::Progress& /*progress*/) { return ++reports < 4; };
  const MatrixXd end = point + 0.1 * support::gaussian(point.rows(), point.cols(), 6);
  const auto found = popgrad::barrier(landscape, point, end, {5, 1, 0, briefly});
  check_loss(landscape, found.saddle, found.height + landscape.loss(point));
}

/// Whether or not there is a critical point near, what it returns is one.
inline void try_follow(const AnyLandscape& landscape, const MatrixXd& point) {
  popgrad::FollowOptions<double> options;
  options.max_steps = 1;
  const auto decayed = [&](double decay) { return popgrad::with_weight_decay(landscape, decay); };
  const auto branch = popgrad::follow(decayed, point, 1, 2, options);
  CHECK((branch.status != popgrad::Status::completed && !branch.reason.empty()));
  for (std::size_t n = 0; n < branch.points.size(); ++n)
    CHECK(decayed(branch.parameters[n]).gradient(branch.points[n]).norm() < 1e-6);
}

inline void try_sampled(const AnyLandscape& landscape, const MatrixXd& /*point*/) {
  const auto set = popgrad::sampled(landscape, 5);
  CHECK(set.y().size() == 5);
}

inline void try_gradient_noise(const AnyLandscape& landscape, const MatrixXd& point) {
  const MatrixXd noise = popgrad::gradient_noise(landscape, point);
  CHECK(Eigen::SelfAdjointEigenSolver<MatrixXd>(noise).eigenvalues()(0) > 0);
}

inline void try_sgd(const AnyLandscape& landscape, const MatrixXd& point) {
  popgrad::SgdOptions options;
  options.step = 1e-3;
  options.threads = 1;
  const popgrad::SgdRuns runs = popgrad::sgd(landscape, point, {0, 3}, options);
  CHECK(runs.status == popgrad::Status::completed);
  check_loss(landscape, point, runs.loss[0][0]);
}

inline void try_sgd_limit(const AnyLandscape& landscape, const MatrixXd& point) {
  popgrad::SgdLimitOptions options;
  options.rate = 1e-3;
  options.tolerance = 1e-4;
  const popgrad::SgdLimit limit = popgrad::sgd_limit(landscape, point, {0, 0.1}, options);
  check_loss(landscape, point, limit.loss[0]);
  CHECK(limit.loss[1] < limit.loss[0]);
}

inline void try_certify(const AnyLandscape& landscape, const MatrixXd& point) {
  const auto certificate = popgrad::certify(landscape, point, {0});
  CHECK(certificate.verdict == popgrad::Verdict::undecided);
}

/// Calls of one name must take the same landscapes.
inline std::vector<Call> calls() {
  return {{"descend", try_descend<popgrad::GradientDescent>},
          {"descend", try_descend<popgrad::Momentum>},
          {"descend", try_descend<popgrad::Adam>},
          {"descend", try_descend<popgrad::GradientFlow>},
          {"descend", try_descend<popgrad::TrustRegion>},
          {"flow", try_flow},
          {"classify", try_classify},
          {"census", try_census},
          {"newton", try_newton},
          {"lowest_modes", try_lowest_modes},
          {"barrier", try_barrier},
          {"follow", try_follow},
          {"split", try_split},
          {"sampled", try_sampled},
          {"sgd", try_sgd},
          {"gradient_noise", try_gradient_noise},
          {"sgd_limit", try_sgd_limit},
          {"certify", try_certify}};
}

}  // namespace studies
