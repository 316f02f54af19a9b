// Instantiates every call of the reference, so that a compiler sees the templates' bodies. It is never run.
// It comes after what a user may have included: Boost's own traits for Eigen, and two macros of windows.h.
#include <boost/multiprecision/eigen.hpp>
#define near
#define far
#include <popgrad/popgrad.hpp>

using Eigen::MatrixXd;
using Eigen::VectorXd;

struct OwnActivation {
  static double value(double z) { return std::sin(z); }
  static double derivative(double z) { return std::cos(z); }
  static double second_derivative(double z) { return -std::sin(z); }
};

template <class Model>
void call_members(const Model& landscape, MatrixXd w) {
  landscape.loss(w);
  landscape.gradient(w);
  landscape.gradient(w, w);
  landscape.hessian(w);
  landscape.hessian_times(w, w);
  landscape.traits();
  popgrad::check_landscape(landscape, w);
}

template <class... Activations>
void call_networks(const popgrad::Network<double>& network, const Activations&... activations) {
  popgrad::NetworkOptions<double> options{{network.top, network.weights}};
  options.teacher_activation = popgrad::Erf();
  (popgrad::loss(network, network, activations, options), ...);
  (popgrad::NetworkLandscape<double>(network, activations), ...);
  popgrad::gradient(network, network);
  popgrad::hessian(network, network);
  popgrad::hessian_times(network, network, network);
  popgrad::optimal_output_bias(network, network);
  popgrad::for_each_field(network, [](const char* /*name*/, const auto& /*field*/) {});
}

void call_landscapes(const MatrixXd& w) {
  popgrad::loss(w, w);
  popgrad::gradient(w, w);
  popgrad::hessian(w, w);
  popgrad::hessian_times(w, w, w);
  call_networks({w}, popgrad::Relu(), popgrad::LeakyRelu(), popgrad::Abs(), popgrad::Erf(), popgrad::Gelu(),
                popgrad::Tanh(), popgrad::Softplus(), popgrad::Sigmoid(), popgrad::Silu(), popgrad::Polynomial{0, 1},
                popgrad::Hermite{0, 1}, OwnActivation());
  const popgrad::Landscape<double> plain(w);
  const popgrad::NetworkLandscape<double> networks({w});
  networks.parameters(networks.network(w));
  call_members(plain.in_span(w), w);
  call_members(networks.in_span(w), w);
  const popgrad::EmpiricalLandscape<double> set(w, w.col(0));
  set.parameters(set.network(set.x() * set.y()));
  call_members(popgrad::sampled(networks, 5), w);
  popgrad::sgd(set, w, {1}, {});
  const auto target = popgrad::polynomial_teacher({{{1, 1}, 1}}, 2);
  const popgrad::NetworkOptions<double> spectrum{{{}, {}, w.col(0)}};
  const auto tasks = popgrad::mixture(
      {networks, popgrad::NetworkLandscape<double>(target.teacher, target.activation, {}, {}, spectrum)});
  tasks.network(tasks.task_losses(w));
  call_members(tasks.in_span(w), w);
  popgrad::certify(tasks, w);
  call_members(popgrad::with_weight_decay(plain, 0.1).in_span(w), w);
  call_members(popgrad::with_weight_decay(plain, {0.1, 0, 0}), w);
  call_members(popgrad::with_learning_rates(plain, {}).in_span(w), w);
  call_members(popgrad::on_sphere(plain).in_span(w), w);
  const auto convolution = popgrad::tied(plain, popgrad::shared_filter(2, 2, 1));
  call_members(convolution, convolution.inner_point(w));
}

template <class... Methods>
void call_methods(const popgrad::Landscape<double>& landscape, const MatrixXd& w, const Methods&... methods) {
  (popgrad::descend(landscape, w, methods), ...);
  (popgrad::census(landscape, methods), ...);
}

void call_solvers(const popgrad::Landscape<double>& landscape, const MatrixXd& w) {
  call_methods(landscape, w, popgrad::GradientDescent(), popgrad::Momentum(), popgrad::Adam(), popgrad::GradientFlow(),
               popgrad::TrustRegion());
  popgrad::descend(landscape, w);
  popgrad::flow(landscape, w, {1});
  popgrad::classify(landscape, w);
  popgrad::census_start(landscape, {}, 0);
  const auto census = popgrad::census(landscape);
  popgrad::merge(landscape, census, census).share(0);
  popgrad::lowest_modes(landscape, w, 1);
  popgrad::newton(landscape, w);
  popgrad::split(landscape, w);
  popgrad::barrier(landscape, w, w);
  popgrad::follow([&](double decay) { return popgrad::with_weight_decay(landscape, decay); }, w, 0, 1);
  popgrad::certify(landscape, w);
  popgrad::gradient_noise(landscape, w);
  popgrad::sgd(landscape, w, {1}, {});
  popgrad::sgd_limit(landscape, w, {1}, {});
  popgrad::weights_from_overlaps(popgrad::overlaps(w, w));
  popgrad::random_overlaps(2, w, 10);
}

void call_blocks(const MatrixXd& w, std::ostream& stream) {
  const popgrad::BlockPoint<double> point = popgrad::find_blocks(w).point;
  popgrad::to_dense(point);
  popgrad::loss(point);
  popgrad::gradient(point);
  popgrad::newton(point);
  popgrad::spectrum(point);
  popgrad::follow_family(point, {7}).members[0].point();
  const popgrad::Interval<double> x = popgrad::certify(point).loss;
  stream << hull(sin(x) + cos(x) - abs(x), sqrt(x) * square(x) / acos(x)) << intersection(atan(x), atan2(x, x));
}

void call_theory(const MatrixXd& w, const VectorXd& v, double x) {
  popgrad::expected_f(v, v);
  popgrad::sector_moment(x, 2);
  popgrad::angle_matrix(w, w);
  popgrad::normal_equation(w, w);
  popgrad::m_matrix(w);
  popgrad::m_star_matrix(w, w);
  popgrad::reduced_m_matrix(w);
  popgrad::reduced_m_star_matrix(w, w);
  popgrad::critical_magnitudes(w, w);
  popgrad::l_matrix(v, w);
  popgrad::l_test(w, w);
  popgrad::teacher_complement(w);
  popgrad::teacher_fixing_map(w, w);
  popgrad::orbit_dimension(w, w);
  popgrad::planar_m_matrix(x);
  popgrad::planar_l(x, x);
  popgrad::cone_side(v, w);
  popgrad::cone_test(w, w);
  popgrad::lyapunov_matrix(x);
  popgrad::lyapunov_rate(v, v);
  popgrad::basin_radius(x, 3);
  popgrad::basin_probability_bound(x, 3);
  popgrad::basin_probability(x, 3);
  const std::vector<MatrixXd> matrices{w};
  popgrad::OrthogonalGroup<double>(matrices).orbit(v);
  popgrad::OrthogonalGroup<double>::cyclic(2).gradient(v, v);
  popgrad::multilayer_gradient(matrices, matrices, w);
  popgrad::symmetric_coordinates(popgrad::symmetric_weights(x, x, 2));
  popgrad::symmetric_angles(x, x, 2);
  popgrad::symmetric_gradient(x, x, 2);
  popgrad::symmetric_saddle(2);
  popgrad::in_symmetric_region(x, x, popgrad::symmetric_margin(2));
  popgrad::symmetric_edge_flows(x, x, 2);
  popgrad::symmetric_to_beta(x, x, 2);
  popgrad::symmetric_from_beta(x, x, 2);
  popgrad::symmetric_f3_terms(x, 2);
  popgrad::symmetric_diagonal_flow(x, 2, x);
  popgrad::symmetric_flow(x, x, 2, {1});
}
