// Holds every landscape to its word. support/studies.hpp lists the landscapes, and support/calls.hpp the calls.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>

#include "support/calls.hpp"

using namespace studies;

/// Returns false if the call refuses the landscape, which it must do in its own name.
bool works(const Call& call, const AnyLandscape& landscape, const MatrixXd& point) {
  CAPTURE(call.name);
  try {
    call.apply(landscape, point);
    return true;
  } catch (const std::invalid_argument& refusal) {
    CHECK_THAT(refusal.what(), Catch::Matchers::StartsWith(call.name + ": "));
    return false;
  }
}

MatrixXd some_point(const AnyLandscape& landscape, Eigen::Index students) {
  MatrixXd point = 0.4 * support::gaussian(landscape.traits().rows, columns_of(landscape, students), 7);
  landscape.retract(point);
  return point;
}

/// The last student is `factor` times the first.
MatrixXd with_parallel_students(MatrixXd point, double factor) {
  point.rightCols(1) = factor * point.col(0);
  return point;
}

/// Empty if a wrapper refuses, which only `tied` and `on_sphere` may do.
std::optional<AnyLandscape> wrapped(AnyLandscape landscape, const std::vector<Wrapper>& nest) {
  for (const Wrapper& wrapper : nest) {
    const popgrad::LandscapeTraits<double> traits = landscape.traits();
    if (wrapper.name == "`tied`" && (traits.retract || !traits.rates.is_unit())) {
      CHECK_REFUSED(wrapper.apply(landscape), std::invalid_argument, "tied: ");
      return std::nullopt;
    }
    if (wrapper.name == "`on_sphere`" && !traits.layers.weights) {
      CHECK_REFUSED(wrapper.apply(landscape), std::invalid_argument, "on_sphere: ");
      return std::nullopt;
    }
    landscape = wrapper.apply(landscape);
  }
  return landscape;
}

/// No wrapper, each one, and each ordered pair.
std::vector<std::vector<Wrapper>> nests(Eigen::Index students) {
  std::vector<std::vector<Wrapper>> all{{}};
  for (const Wrapper& inner : wrappers(students)) {
    all.push_back({inner});
    for (const Wrapper& outer : wrappers(students)) all.push_back({inner, outer});
  }
  return all;
}

/// Visits a seeded share of the product of all choices.
void for_each_landscape(double share, Eigen::Index students, const std::function<void(const AnyLandscape&)>& visit) {
  std::mt19937_64 engine(8);
  const std::vector<std::vector<Wrapper>> all_nests = nests(students);
  for (const Activation& activation : activations()) {
    for (const Edit& input : inputs()) {
      for (const Edit& network : networks()) {
        Recipe recipe{students};
        input.apply(recipe);
        network.apply(recipe);
        const AnyLandscape bare = activation.apply(recipe);
        for (const std::vector<Wrapper>& nest : all_nests) {
          if (static_cast<double>(engine() >> 11U) * 0x1p-53 >= share) continue;
          std::string name = activation.name + ", " + input.name + ", " + network.name;
          for (const Wrapper& wrapper : nest) name += ", " + wrapper.name;
          INFO(name);
          if (const auto landscape = wrapped(bare, nest)) visit(*landscape);
        }
      }
    }
  }
}

void check_claims(double share) {
  for_each_landscape(share, 3, [](const AnyLandscape& landscape) {
    const MatrixXd general = some_point(landscape, 3);
    for (const double factor : {0.0, 1.0, 0.5, -1.0}) {
      const MatrixXd point = factor == 0 ? general : with_parallel_students(general, factor);
      const popgrad::LandscapeCheck check = popgrad::check_landscape(landscape, point);
      CAPTURE(factor, check);
      CHECK(check.passed);
      // The first three are the derivatives.
      for (std::size_t n = 0; n < 3; ++n) CHECK(check.claims.at(n).finding == popgrad::Finding::holds);
    }
  });
}

/// Newton's method keeps duplicate students so, and a minimum may have spare students or dimensions.
void check_flat_directions(double share) {
  int tested = 0;
  int with_flat_directions = 0;
  for_each_landscape(share, 3, [&](const AnyLandscape& landscape) {
    popgrad::DescentOptions options;
    options.max_steps = 60;
    const MatrixXd general = some_point(landscape, 3);
    for (const MatrixXd& start : {general, with_parallel_students(general, 1)}) {
      const auto end = popgrad::descend(landscape, start, popgrad::TrustRegion(), options);
      const popgrad::LandscapeCheck check = popgrad::check_landscape(landscape, end.point);
      CAPTURE(end.point, end.status, check);
      CHECK(check.passed);
      ++tested;
      const bool is_critical = end.status == popgrad::Status::converged;
      with_flat_directions += is_critical && popgrad::detail::flat_count(landscape.traits(), end.point) > 0 ? 1 : 0;
    }
  });
  CHECK(with_flat_directions > tested / 10);
}

void check_calls(double share) {
  for_each_landscape(share, 2, [](const AnyLandscape& landscape) {
    for (const Call& call : calls()) works(call, landscape, some_point(landscape, 2));
  });
}

TEST_CASE("Every landscape keeps its word, also at duplicate, parallel and opposite students") { check_claims(0.05); }
TEST_CASE("Every landscape's flat directions are flat at its critical points") { check_flat_directions(0.01); }
TEST_CASE("Every call works on every landscape, or refuses it by name") { check_calls(0.005); }

TEST_CASE("The whole product of landscapes keeps its word", "[long]") {
  check_claims(1);
  check_flat_directions(1);
  check_calls(1);
}

/// Forwards the three methods that a landscape needs, and no traits.
struct Own {
  using Scalar = double;
  AnyLandscape inner;

  double loss(const MatrixXd& point) const { return inner.loss(point); }
  void gradient(const MatrixXd& point, MatrixXd& result) const { inner.gradient(point, result); }
  MatrixXd hessian(const MatrixXd& point) const { return inner.hessian(point); }
};

struct Row {
  std::string name;
  std::function<void(Recipe&)> edit = [](Recipe& /*recipe*/) {};
  std::function<AnyLandscape(const AnyLandscape&)> wrap = [](const AnyLandscape& inner) { return inner; };
};

/// The first is the plainest landscape, and each other changes one choice of it.
std::vector<Row> rows() {
  std::vector<Row> all;
  for (const Edit& each : networks()) all.push_back({each.name, each.apply});
  for (const Edit& each : inputs()) {
    if (each.name != inputs()[0].name) all.push_back({each.name, each.apply});
  }
  for (const Wrapper& each : wrappers(2)) all.push_back({each.name, all[0].edit, each.apply});
  const auto own = [](const AnyLandscape& inner) {
    return popgrad::detail::problem_sharing(std::make_shared<const Own>(Own{inner}));
  };
  all.push_back({"a landscape of your own", all[0].edit, own});
  return all;
}

std::string joined(const std::vector<std::string>& words, const std::string& separator) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : separator) + word;
  return text;
}

/// The activations with which the call works.
std::string cell(const Row& row, const Call& call) {
  std::vector<std::string> taken;
  std::vector<std::string> refused;
  Recipe recipe;
  row.edit(recipe);
  for (const Activation& activation : activations()) {
    CAPTURE(row.name, activation.name);
    const AnyLandscape bare = activation.apply(recipe);
    const AnyLandscape landscape = row.wrap(bare);
    const MatrixXd point = some_point(landscape.traits().rows > 0 ? landscape : bare, 2);
    (works(call, landscape, point) ? taken : refused).push_back(activation.name);
  }
  if (taken.empty() || refused.empty()) return taken.empty() ? "none" : "all";
  return refused.size() < taken.size() ? "all but " + joined(refused, ", ") : joined(taken, ", ");
}

/// Calls that take the same landscapes share a column.
std::string table() {
  using Cells = std::vector<std::string>;
  std::vector<Cells> columns;
  std::map<Cells, std::vector<std::string>> headings;
  for (const Call& call : calls()) {
    Cells cells;
    for (const Row& row : rows()) cells.push_back(cell(row, call));
    std::vector<std::string>& names = headings[cells];
    if (names.empty()) columns.push_back(cells);
    if (names.empty() || names.back() != "`" + call.name + "`") names.push_back("`" + call.name + "`");
  }
  std::string text = "| Landscape |";
  for (const Cells& cells : columns) text += " " + joined(headings[cells], ", ") + " |";
  text += "\n|" + joined(Cells(columns.size() + 1, "---"), "|") + "|\n";
  for (std::size_t n = 0; n < columns[0].size(); ++n) {
    text += "| " + rows()[n].name + " |";
    for (const Cells& cells : columns) text += " " + cells[n] + " |";
    text += "\n";
  }
  return text;
}

TEST_CASE("The manual's table of calls against landscapes is true") {
  const auto path = std::filesystem::path(__FILE__).parent_path() / "../../docs/reference/calls.md";
  std::ostringstream page;
  page << std::ifstream(path).rdbuf();
  const std::size_t start = page.str().find("| Landscape |");
  REQUIRE(start != std::string::npos);
  const std::string found = table();
  if (std::getenv("POPGRAD_REWRITE") != nullptr) std::ofstream(path) << page.str().substr(0, start) << found;
  INFO("With POPGRAD_REWRITE=1 in the environment, this test rewrites the table of docs/reference/calls.md.");
  CHECK(page.str().substr(start) == found);
}
