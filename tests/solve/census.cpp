#include <popgrad/solve/census.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using Eigen::MatrixXd;
using popgrad::Kind;
using popgrad::Status;

namespace {

using Census = popgrad::Census<double>;

popgrad::Landscape<double> identity_teacher(int k) { return popgrad::Landscape<double>(MatrixXd::Identity(k, k)); }

popgrad::CensusOptions published_options(Eigen::Index runs, Eigen::Index students = 0) {
  popgrad::CensusOptions options;
  options.runs = runs;
  options.students = students;
  options.seed = 5;
  options.descent.loss_target = 1e-3;
  return options;
}

/// Representatives from other steps agree to `tolerance` only.
void check_same_census(const Census& a, const Census& b, double tolerance = 0) {
  CHECK(std::tie(a.first_run, a.runs) == std::tie(b.first_run, b.runs));
  CHECK(a.global == b.global);
  CHECK(a.lowest == b.lowest);
  CHECK(a.spurious == b.spurious);
  CHECK(a.unfinished == b.unfinished);
  REQUIRE(a.classes.size() == b.classes.size());
  for (std::size_t i = 0; i < a.classes.size(); ++i) {
    CHECK(a.classes[i].count == b.classes[i].count);
    CHECK(a.classes[i].run == b.classes[i].run);
    CHECK(a.classes[i].kind == b.classes[i].kind);
    if (tolerance > 0 && a.classes[i].kind == Kind::global_minimum) continue;
    CHECK(std::abs(a.classes[i].loss - b.classes[i].loss) <= tolerance);
    if (tolerance == 0) CHECK(support::distance(a.classes[i].representative, b.classes[i].representative) == 0);
  }
}

/// Takes the place of a census, to learn the loss at which each run in a lane ends.
struct RecordedRuns {
  const popgrad::Landscape<double>& landscape;
  popgrad::CensusOptions options;
  std::vector<double> losses;

  bool take(Eigen::Index& run, MatrixXd& start) {
    run = static_cast<Eigen::Index>(losses.size());
    if (run == options.runs) return false;
    losses.push_back(-1);
    start = popgrad::census_start(landscape, options, run);
    return true;
  }
  static bool is_wanted() { return true; }
  static void descend_plainly(Eigen::Index /*run*/, const MatrixXd& /*start*/) { FAIL("a run left its lane"); }
  void finish(Eigen::Index run, const popgrad::Descent<double>& end) { losses[run] = landscape.loss(end.point); }
};

/// How many runs end at another loss with the shortcuts than by plain descent.
int runs_that_differ(const popgrad::Landscape<double>& landscape, Eigen::Index students, Eigen::Index runs) {
  RecordedRuns record{landscape, published_options(runs, students), {}};
  const popgrad::DescentOptions& descent = record.options.descent;
  const auto problem = popgrad::detail::problem_of(landscape);
  popgrad::detail::LaneDescent<double, RecordedRuns>(problem, students, descent, record).run();
  int differ = 0;
  for (Eigen::Index run = 0; run < runs; ++run) {
    const double plain =
        popgrad::descend(landscape, popgrad::census_start(landscape, record.options, run), descent).loss;
    const double fast = record.losses.at(run);
    differ += fast < 0 || std::abs(std::max(plain, descent.loss_target) - std::max(fast, descent.loss_target)) > 1e-11
                  ? 1
                  : 0;
  }
  return differ;
}

void check_published_share(int k, int students, double published) {
  const Census found = popgrad::census(identity_teacher(k), published_options(1000, students));
  const double share = found.share(found.spurious).estimate;
  const double pooled = (share + published) / 2;
  CAPTURE(k, students);
  CHECK(found.unfinished == 0);
  CHECK_THAT(share, support::WithinAbs(published, 4 * std::sqrt(2 * pooled * (1 - pooled) / 1000)));
}

}  // namespace

TEST_CASE("A census finds Safran and Shamir's share of spurious runs") {
  check_published_share(7, 7, 0.055);
  check_published_share(10, 10, 0.346);
}

TEST_CASE("A census finds Safran and Shamir's whole table", "[long]") {
  int k = 6;
  for (const double percent :
       {0.3, 5.5, 12.6, 21.8, 34.6, 45.5, 58.5, 73.0, 73.6, 80.3, 85.1, 89.7, 90.0, 93.4, 94.9}) {
    check_published_share(k, k, percent / 100);
    ++k;
  }
  k = 12;
  for (const double percent : {0.3, 1.5, 5.5, 10.2, 18.0, 23.3, 36.9, 49.1}) {
    check_published_share(k, k + 1, percent / 100);
    ++k;
  }
}

TEST_CASE("With shortcuts each of 2600 runs ends where plain descent does") {
  CHECK(runs_that_differ(identity_teacher(7), 7, 1500) == 0);
  CHECK(runs_that_differ(identity_teacher(10), 10, 600) == 0);
  CHECK(runs_that_differ(popgrad::Landscape<double>(support::gaussian(6, 5, 1) / 2), 3, 400) == 0);
  CHECK(runs_that_differ(popgrad::Landscape<double>(MatrixXd::Identity(7, 5)), 4, 100) == 0);
}

TEST_CASE("With shortcuts each of 8000 wider runs ends where plain descent does", "[long]") {
  CHECK(runs_that_differ(identity_teacher(10), 10, 4000) == 0);
  CHECK(runs_that_differ(identity_teacher(15), 16, 2000) == 0);
  CHECK(runs_that_differ(identity_teacher(20), 20, 2000) == 0);
}

TEST_CASE("Momentum throws no vanishing student across its kink") {
  // In one dimension a student keeps its sign, so exactly those that start positive reach the teacher.
  popgrad::CensusOptions options;
  options.runs = 50;
  Eigen::Index positive = 0;
  for (int run = 0; run < 50; ++run)
    positive += popgrad::census_start(identity_teacher(1), options, run)(0) > 0 ? 1 : 0;
  const Census found = popgrad::census(identity_teacher(1), options);
  CHECK(found.global == positive);
  CHECK(found.classes.back().kind == Kind::nonsmooth);
  CHECK(runs_that_differ(popgrad::Landscape<double>(Eigen::RowVector2d(0.01, 3)), 1, 100) == 0);
}

TEST_CASE("Steps that round away are no convergence") {
  auto options = published_options(5);
  options.descent.step = 1e-18;
  options.descent.max_steps = 1000;
  CHECK(popgrad::census(identity_teacher(3), options).unfinished == 5);
}

TEST_CASE("Classes do not depend on the threads, even where a loose tolerance blurs them") {
  auto options = published_options(200, 2);
  options.descent.gradient_tolerance = 1e-2;
  options.class_tolerance = 0.1;
  options.threads = 1;
  const Census alone = popgrad::census(identity_teacher(4), options);
  options.threads = 5;
  check_same_census(popgrad::census(identity_teacher(4), options), alone);
}

TEST_CASE("A census describes its classes, and is the same without shortcuts") {
  const auto landscape = identity_teacher(10);
  auto options = published_options(150);
  const Census found = popgrad::census(landscape, options);
  REQUIRE(found.classes.size() >= 3);
  CHECK(found.classes[0].kind == Kind::global_minimum);
  CHECK(found.classes[0].count == found.global);
  CHECK_THAT(found.classes[0].smallest_eigenvalue, support::WithinAbs(0.25 - 0.5 / support::pi, 1e-10));
  Eigen::Index spurious = 0;
  for (std::size_t i = 1; i < found.classes.size(); ++i) {
    const auto& each = found.classes[i];
    spurious += each.count;
    CHECK(each.kind == Kind::spurious_minimum);
    CHECK(each.loss > found.classes[i - 1].loss + 1e-6);
    const auto replay = popgrad::descend(landscape, popgrad::census_start(landscape, options, each.run));
    CHECK(support::distance(replay.point, each.representative) < 1e-6);
  }
  CHECK(spurious == found.spurious);
  CHECK(found.global + found.spurious == 150);
  options.shortcuts = false;
  check_same_census(popgrad::census(landscape, options), found, 1e-13);
}

TEST_CASE("Shards merge exactly, on any number of threads, and a stopped census can be continued") {
  const auto landscape = identity_teacher(9);
  auto options = published_options(120);
  options.threads = 3;
  const Census whole = popgrad::census(landscape, options);

  options.threads = 1;
  options.progress = [](const popgrad::Progress& progress) { return progress.done < 30; };
  const Census begun = popgrad::census(landscape, options);
  CHECK(begun.status == Status::stopped);
  REQUIRE((begun.runs >= 30 && begun.runs < 50));
  options.progress = nullptr;
  options.first_run = begun.runs;
  options.runs = 120 - begun.runs;
  const Census rest = popgrad::census(landscape, options);
  check_same_census(popgrad::merge(landscape, begun, rest), whole);
  check_same_census(popgrad::merge(landscape, rest, begun), whole);
  CHECK_REFUSED(popgrad::merge(landscape, whole, rest), std::invalid_argument, "merge: second.first_run is");
}

TEST_CASE("Progress is reported on the caller's thread up to the last run, and an exception reaches the caller") {
  auto options = published_options(40);
  options.threads = 4;
  double last = 0;
  const auto caller = std::this_thread::get_id();
  options.progress = [&](const popgrad::Progress& progress) {
    if (std::this_thread::get_id() != caller || progress.done < last) throw std::logic_error("out of turn");
    last = progress.done;
    return true;
  };
  CHECK(popgrad::census(identity_teacher(4), options).status == Status::completed);
  CHECK(last == 40);

  options.progress = nullptr;
  options.start = [](Eigen::Index run, std::mt19937_64& /*engine*/) {
    return support::gaussian(run == 25 ? 3 : 4, 4, 1);
  };
  CHECK_REFUSED(popgrad::census(identity_teacher(4), options), std::invalid_argument, "census: students.rows() is 3");
}

TEST_CASE("A callback that throws ends a census in the middle of runs that would never finish") {
  for (const bool shortcuts : {true, false}) {
    popgrad::CensusOptions options;
    options.threads = 2;
    options.shortcuts = shortcuts;
    options.descent.step = 1e-9;
    options.descent.max_steps = std::numeric_limits<Eigen::Index>::max() / 2;
    options.progress = [](const popgrad::Progress& /*progress*/) -> bool { throw std::runtime_error("interrupted"); };
    CHECK_REFUSED(popgrad::census(identity_teacher(4), options), std::runtime_error, "interrupted");
  }
}

TEST_CASE("A user's starts reach a saddle, a zero student and zero loss, as plain descent does") {
  popgrad::CensusOptions options;
  options.runs = 9;
  options.start = [](Eigen::Index run, std::mt19937_64& engine) {
    const double size = std::uniform_real_distribution<double>(0.5, 1)(engine);
    MatrixXd start = run % 3 == 0 ? MatrixXd::Constant(3, 3, size).eval() : size * MatrixXd::Identity(3, 3);
    if (run % 3 == 1) start.col(2).setZero();
    return start;
  };
  const Census found = popgrad::census(identity_teacher(3), options);
  REQUIRE(found.classes.size() == 3);
  CHECK(found.classes[0].kind == Kind::global_minimum);
  CHECK(found.classes[1].kind == Kind::nonsmooth);
  CHECK(found.classes[2].kind == Kind::saddle);
  CHECK(found.spurious == 6);
}

TEST_CASE("Runs that diverge or run out of steps are only counted, and slow tails to zero loss are global") {
  auto options = published_options(6);
  options.descent.step = 50;
  CHECK(popgrad::census(identity_teacher(4), options).unfinished == 6);
  options.descent.step = 0.1;
  options.descent.max_steps = 3;
  const Census cut = popgrad::census(identity_teacher(4), options);
  CHECK(cut.unfinished == 6);
  CHECK(cut.classes.empty());

  options.descent = {};
  options.students = 3;
  CHECK(popgrad::census(identity_teacher(2), options).global == 6);
}

TEST_CASE("Shares have the intervals of Newcombe's table for Wilson's method") {
  // Newcombe, Statistics in Medicine 17 (1998), Table II.
  Census counts;
  counts.runs = 263;
  CHECK_THAT(counts.share(81).lower, support::WithinAbs(0.2553, 5e-5));
  CHECK_THAT(counts.share(81).upper, support::WithinAbs(0.3662, 5e-5));
  counts.runs = 20;
  CHECK(counts.share(0).lower == 0);
  CHECK_THAT(counts.share(0).upper, support::WithinAbs(0.1611, 5e-5));
}

TEST_CASE("Default starts have independent entries of variance 1/d, and differ by seed and by run") {
  const auto landscape = identity_teacher(100);
  auto options = published_options(1);
  const MatrixXd start = popgrad::census_start(landscape, options, 7);
  CHECK_THAT(start.squaredNorm() / 100, support::WithinAbs(1, 4 * std::sqrt(2e-4)));
  const auto correlation = [&](const MatrixXd& other) { return start.cwiseProduct(other).sum() / 100; };
  CHECK_THAT(correlation(popgrad::census_start(landscape, options, 8)), support::WithinAbs(0, 4e-2));
  options.seed += std::uint64_t{1} << 32U;
  CHECK_THAT(correlation(popgrad::census_start(landscape, options, 7)), support::WithinAbs(0, 4e-2));
}

TEST_CASE("A census refuses options that make no sense, by name") {
  const auto refused = [](const char* text, const auto& change) {
    popgrad::CensusOptions options;
    change(options);
    CHECK_REFUSED(popgrad::census(identity_teacher(3), options), std::invalid_argument, text);
  };
  refused("census: runs is -1", [](auto& options) { options.runs = -1; });
  refused("census: first_run is -1", [](auto& options) { options.first_run = -1; });
  refused("census: students is -2", [](auto& options) { options.students = -2; });
  refused("census: threads is -1", [](auto& options) { options.threads = -1; });
  refused("census: step is -0.1", [](auto& options) { options.descent.step = -0.1; });
  refused("census: students is 3 x 1000000000", [](auto& options) { options.students = 1000000000; });
}
