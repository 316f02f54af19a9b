/// The choices that make a landscape. A new activation, kind of input or wrapper is one more line in its list.
#pragma once

#include <functional>
#include <popgrad/popgrad.hpp>
#include <string>
#include <vector>

#include "support/matrices.hpp"

namespace studies {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Problem = popgrad::detail::Problem<double>;

/// Any of the library's landscapes, as one type.
struct AnyLandscape : Problem {
  AnyLandscape(Problem of) : Problem(std::move(of)) {}  // NOLINT(google-explicit-constructor)
  const Problem& problem(popgrad::detail::Exactly<AnyLandscape> /*type*/) const { return *this; }
};

/// So many dimensions that two students are solved in their span.
inline constexpr Eigen::Index dimension = 6;

/// The arguments of a NetworkLandscape, but for its activation.
struct Recipe {
  Eigen::Index students = 2;
  popgrad::Network<double> teacher{0.4 * support::gaussian(dimension, 2, 1), Eigen::Vector2d(1, 0.5)};
  popgrad::Trained trained{};
  popgrad::Network<double> fixed{};
  popgrad::NetworkOptions<double> options{};
  /// If any, each is a further task of a mixture, with half the teacher and, if they are trained, top weights of its
  /// own.
  std::vector<popgrad::GaussianInputs<double>> further_inputs{};
  Eigen::Index samples = 0;  ///< if positive, the landscape is a training set of this size
};

template <class Signature>
struct Choice {
  std::string name;
  std::function<Signature> apply;
};

using Activation = Choice<AnyLandscape(const Recipe&)>;
using Edit = Choice<void(Recipe&)>;
using Wrapper = Choice<AnyLandscape(const AnyLandscape&)>;

struct Sine {
  static double value(double z) { return std::sin(z + 0.5); }
  static double derivative(double z) { return std::cos(z + 0.5); }
  static double second_derivative(double z) { return -std::sin(z + 0.5); }
};

inline AnyLandscape landscape_of(Recipe r, const popgrad::detail::AnyActivation<double>& sigma) {
  std::vector tasks{popgrad::NetworkLandscape<double>(r.teacher, sigma, r.trained, r.fixed, r.options)};
  if (r.samples > 0) return popgrad::detail::problem_of(popgrad::sampled(tasks[0], r.samples));
  if (r.further_inputs.empty()) return popgrad::detail::problem_of(tasks[0]);
  popgrad::MixtureOptions mixing{{}, {0}};
  r.teacher.top /= 2;
  for (const auto& inputs : r.further_inputs) {
    r.options.inputs = inputs;
    tasks.emplace_back(r.teacher, sigma, r.trained, r.fixed, r.options);
    mixing.heads.push_back(r.trained.top ? 1 : 0);
  }
  return popgrad::detail::problem_of(popgrad::mixture(tasks, mixing));
}

template <class Sigma>
Activation activation(const char* name, const Sigma& sigma) {
  return {name, [sigma](const Recipe& r) { return landscape_of(r, sigma); }};
}

inline std::vector<Activation> activations() {
  return {activation("`Relu`", popgrad::Relu()),
          activation("`LeakyRelu`", popgrad::LeakyRelu{0.2}),
          activation("`Abs`", popgrad::Abs()),
          activation("`Erf`", popgrad::Erf()),
          activation("`Gelu`", popgrad::Gelu()),
          activation("`Tanh`", popgrad::Tanh()),
          activation("`Softplus`", popgrad::Softplus()),
          activation("`Sigmoid`", popgrad::Sigmoid()),
          activation("`Silu`", popgrad::Silu()),
          activation("`Polynomial`", popgrad::Polynomial{0, 0, 0.5}),
          activation("`Hermite`", popgrad::Hermite{0, 0.5, 0.25, 0.125}),
          activation("your own", Sine())};
}

inline std::vector<Edit> inputs() {
  const auto gaussian = [](const VectorXd& mean, const MatrixXd& factor) {
    return [=](Recipe& r) { r.options.inputs = {mean, factor * factor.transpose()}; };
  };
  const VectorXd mean = 0.4 * support::gaussian(dimension, 1, 2);
  const MatrixXd identity = MatrixXd::Identity(dimension, dimension);
  const MatrixXd factor = identity + 0.2 * support::gaussian(dimension, dimension, 3);
  return {{"standard inputs", [](Recipe& /*r*/) {}},
          {"inputs with a mean", gaussian(mean, {})},
          {"the covariance s² I", gaussian({}, 0.75 * identity)},
          {"any covariance", gaussian({}, factor)},
          {"a mean and a singular covariance", gaussian(mean, factor.leftCols(4))},
          {"a spectrum",
           [](Recipe& r) {
             r.options.inputs = {{}, {}, VectorXd::LinSpaced(dimension, 0.25, 1.5)};
           }},
          {"a training set", [](Recipe& r) { r.samples = 30; }},
          {"a `mixture`", [=](Recipe& r) {
             r.further_inputs = {{mean, {}}, {-mean, 0.5 * identity}};
           }}};
}

inline std::vector<Edit> networks() {
  const auto with_biases = [](Recipe& r) {
    r.trained = {true, true, true};
    r.teacher.biases = Eigen::Vector2d(0.3, -0.2);
  };
  const auto fixed_weights = [](Recipe& r) {
    r.trained = {false, true, false};
    r.fixed.weights = 0.4 * support::gaussian(dimension, r.students, 4);
  };
  return {{"trained weights", [](Recipe& /*r*/) {}},
          {"trained top weights too", [](Recipe& r) { r.trained.top = true; }},
          {"trained biases too", with_biases},
          {"fixed weights", fixed_weights},
          {"the optimal output bias", [](Recipe& r) { r.options.output_bias = popgrad::OutputBias::optimal; }},
          {"a teacher of `Erf`", [](Recipe& r) { r.options.teacher_activation = popgrad::Erf(); }}};
}

inline bool is_tied(const AnyLandscape& landscape) { return landscape.model().basis != nullptr; }

/// The columns of a point: one for a tied landscape, and else one for each student.
inline Eigen::Index columns_of(const AnyLandscape& landscape, Eigen::Index students) {
  return is_tied(landscape) ? 1 : students;
}

inline std::vector<Wrapper> wrappers(Eigen::Index students) {
  using popgrad::detail::problem_of;
  const auto tie = [students](const AnyLandscape& inner) {
    const Eigen::Index entries = inner.traits().rows * columns_of(inner, students);
    return problem_of(popgrad::tied(inner, 0.5 * support::gaussian(entries, std::min<Eigen::Index>(entries, 3), 5)));
  };
  return {
      {"`with_weight_decay`",
       [](const AnyLandscape& inner) {
         const popgrad::LayerDecay decay{0.02, 0.01, 0.03};
         return problem_of(
             popgrad::with_weight_decay(inner, is_tied(inner) ? popgrad::LayerDecay{0.02, 0.02, 0.02} : decay));
       }},
      {"`with_learning_rates`",
       [](const AnyLandscape& inner) {
         const popgrad::LayerRates rates{0.5, 2, 1.5};
         return problem_of(popgrad::with_learning_rates(inner, is_tied(inner) ? popgrad::LayerRates{2, 2, 2} : rates));
       }},
      {"`on_sphere`", [](const AnyLandscape& inner) { return problem_of(popgrad::on_sphere(inner)); }},
      {"`tied`", tie}};
}

}  // namespace studies
