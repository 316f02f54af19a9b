/// The objective of a student on a training set.
#pragma once

#include "popgrad/empirical/model/setting.hpp"
#include "popgrad/empirical/sums/sample_hessian.hpp"
#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/model/sample_source.hpp"

namespace popgrad::detail {

/// A copy shares the data.
template <class Scalar>
class EmpiricalObjective final : public Objective<Scalar>, public SampleSource<Scalar> {
 public:
  using Point = Matrix<Scalar>;
  using Shared = typename Objective<Scalar>::Shared;

  /// `rules` are null for a smooth loss. An empty description is made from the data.
  EmpiricalObjective(Student<Scalar> student, TrainingSet<Scalar> set, const KinkRules<Scalar>* rules,
                     std::string description = {});

  const TrainingSet<Scalar>& set() const { return *set_; }
  const Setting<Scalar>& setting() const { return *setting_; }

  /// Checks the point in the name of `function`.
  SampleSums<Scalar> sums_at(const char* function, const Point& point) const;

  /// The same, with these slopes on samples that lie on kinks.
  Shared with_slopes(std::vector<ChosenSlope<Scalar>> slopes) const;

  Point parameters(const Network<Scalar>& network) const;
  Network<Scalar> network(const Point& point) const;

  Scalar loss(const Point& point) const override;
  void gradient(const Point& point, Point& result) const override;
  Matrix<Scalar> hessian(const Point& point) const override;
  Point hessian_times(const Point& point, const Point& direction) const override;

  LandscapeTraits<Scalar> traits() const override;
  std::vector<Symmetry<Scalar>> symmetries(const Point& point, const Scalar& tolerance, Freedom freedom) const override;
  std::optional<Rescaled<Shared>> rescaled(const Point& point) const override;
  Shared in_span(const Matrix<Scalar>& /*basis*/) const override { return nullptr; }

  const KinkRules<Scalar>* kinks() const override { return rules_; }
  const SampleSource<Scalar>* samples() const override { return this; }

  const Student<Scalar>& student() const override { return setting_->student; }
  Index size() const override { return set_->size(); }
  Shared batch(const Index* samples, Index count) const override;

 private:
  Network<Scalar> standard(const Point& point) const { return setting_->stand_in.standard(student(), point); }
  CanonicalForm<Scalar> form_of(const Point& point, const Scalar& tolerance) const;
  Scalar distance(const Point& first, const Point& second) const;

  std::shared_ptr<const TrainingSet<Scalar>> set_;
  std::shared_ptr<const Setting<Scalar>> setting_;
  const KinkRules<Scalar>* rules_;
  std::vector<ChosenSlope<Scalar>> chosen_;
};

// The members below are not inline, so that a program which links popgrad::compiled compiles none of the sums.

template <class Scalar>
EmpiricalObjective<Scalar>::EmpiricalObjective(Student<Scalar> student, TrainingSet<Scalar> set,
                                               const KinkRules<Scalar>* rules, std::string description)
    : set_(std::make_shared<TrainingSet<Scalar>>(std::move(set))), rules_(rules) {
  if (description.empty()) description = description_of(student, *set_);
  setting_ = std::make_shared<Setting<Scalar>>(std::move(student), *set_, std::move(description));
}

template <class Scalar>
SampleSums<Scalar> EmpiricalObjective<Scalar>::sums_at(const char* function, const Point& point) const {
  student().check(function, "parameters", point);
  return {*set_, student(), student().at(point), &chosen_};
}

template <class Scalar>
auto EmpiricalObjective<Scalar>::with_slopes(std::vector<ChosenSlope<Scalar>> slopes) const -> Shared {
  auto copy = std::make_shared<EmpiricalObjective>(*this);
  copy->chosen_ = std::move(slopes);
  return copy;
}

template <class Scalar>
auto EmpiricalObjective<Scalar>::batch(const Index* samples, Index count) const -> Shared {
  auto copy = std::make_shared<EmpiricalObjective>(*this);
  copy->set_ = std::make_shared<TrainingSet<Scalar>>(count, set_->dimension(),
                                                     [&](Index s, Index j) { return set_->entry(samples[s], j); });
  return copy;
}

template <class Scalar>
Matrix<Scalar> EmpiricalObjective<Scalar>::parameters(const Network<Scalar>& network) const {
  const char* function = "parameters";
  check_same_dimension(function, "student.weights", network.weights.rows(), "x.transpose()", set_->dimension());
  check_network(function, "student", network);
  Point point = student().layout.pack(network);
  student().check(function, "parameters", point);
  return point;
}

template <class Scalar>
Network<Scalar> EmpiricalObjective<Scalar>::network(const Point& point) const {
  const Scalar output_bias = sums_at("network", point).output_bias();
  Network<Scalar> result = student().at(point);
  result.output_bias = output_bias;
  return result;
}

template <class Scalar>
Scalar EmpiricalObjective<Scalar>::loss(const Point& point) const {
  return sums_at("loss", point).loss();
}

template <class Scalar>
void EmpiricalObjective<Scalar>::gradient(const Point& point, Point& result) const {
  result = sums_at("gradient", point).gradient();
}

template <class Scalar>
Matrix<Scalar> EmpiricalObjective<Scalar>::hessian(const Point& point) const {
  check_hessian_size("hessian", point.rows(), point.cols());
  return sums_at("hessian", point).hessian();
}

template <class Scalar>
Matrix<Scalar> EmpiricalObjective<Scalar>::hessian_times(const Point& point, const Point& direction) const {
  const char* function = "hessian_times";
  const SampleSums<Scalar> sums = sums_at(function, point);
  check_shape(function, "direction", direction, point.rows(), point.cols());
  if (!is_finite(direction.sum())) check_finite(function, "direction", direction);
  const Vector<Scalar> zeros = Vector<Scalar>::Zero(point.cols());
  Network<Scalar> still{Matrix<Scalar>::Zero(set_->dimension(), point.cols()), zeros, zeros};
  return sums.hessian_times(student().layout.template unpack<Scalar>(direction, std::move(still)));
}

template <class Scalar>
LandscapeTraits<Scalar> EmpiricalObjective<Scalar>::traits() const {
  const auto self = std::static_pointer_cast<const EmpiricalObjective>(this->shared_from_this());
  LandscapeTraits<Scalar> traits = student_traits(student(), set_->dimension());
  traits.check = [self](const char* function, const Point& at) { self->student().check(function, "parameters", at); };
  traits.units = [self](const Point& at) { return self->setting_->units(at); };
  traits.kink_distances = [self](const Point& at) { return kink_distances(self->student(), self->standard(at)); };
  traits.canonical_form = [self](const Point& at, const Scalar& tolerance) { return self->form_of(at, tolerance); };
  traits.function_distance = [self](const Point& first, const Point& second) { return self->distance(first, second); };
  traits.description = setting_->description;
  return traits;
}

/// No rotation keeps a training set, so all that is known of a neuron is a label.
template <class Scalar>
CanonicalForm<Scalar> EmpiricalObjective<Scalar>::form_of(const Point& point, const Scalar& tolerance) const {
  const AnyActivation<Scalar>& sigma = student().activation;
  const CanonicalForm<Scalar> form = canonical_form(
      sigma, standard(point), sigma, merged(sigma, setting_->stand_in.standard_teacher, tolerance), tolerance);
  Matrix<Scalar> labels(form.neurons.rows() + form.labels.rows(), form.students);
  labels.topRows(form.neurons.rows()) = form.neurons.leftCols(form.students);
  labels.bottomRows(form.labels.rows()) = form.labels.leftCols(form.students);
  return {Matrix<Scalar>::Zero(1, form.students), labels, form.students};
}

/// The difference of two outputs on a sample is that of their errors.
template <class Scalar>
Scalar EmpiricalObjective<Scalar>::distance(const Point& first, const Point& second) const {
  using std::sqrt;
  using Block = typename SampleSums<Scalar>::Block;
  const SampleSums<Scalar> other = sums_at("function_distance", second);
  Scalar sum(0);
  sums_at("function_distance", first).for_each_block(0, 0, [&](const Block& own) {
    const auto errors = [](const Block& of) {
      return Eigen::Map<const Vector<Scalar>>(of.errors.data, of.errors.count * of.errors.width);
    };
    const Index panel = own.first / own.errors.width;
    const auto add = [&](const Block& same) { sum += (errors(own) - errors(same)).squaredNorm(); };
    other.for_each_block(0, 0, add, panel, panel + own.errors.count);
  });
  return sqrt(sum / Scalar(size()));
}

/// The moves that no sample sees, and weight passed between the lengths and top weights of one feature's neurons.
template <class Scalar>
std::vector<Symmetry<Scalar>> EmpiricalObjective<Scalar>::symmetries(const Point& point, const Scalar& tolerance,
                                                                     Freedom freedom) const {
  const Layout layout = student().layout;
  // The loss is then quadratic, so every direction of zero curvature is flat.
  if (!layout.moves_first_layer()) return {{freedom.layers.top ? point.cols() : 0}};

  std::vector<Symmetry<Scalar>> found;
  const bool is_free = freedom.layers.weights && freedom.norms && (layout.biases == 0 || freedom.layers.biases);
  if (is_free && layout.rows() <= max_hessian_size / 4) {
    const Matrix<Scalar>& moves = setting_->unseen_moves(*set_);
    found.push_back(
        {point.cols() * moves.cols(), [moves, width = point.cols()] { return for_each_neuron(moves, width); }});
  }
  const Network<Scalar> network = standardised(student().at(point), {});
  const auto scales = [&](Index i) {
    return (layout.weights > 0 || largest_entry(network.weights.col(i)) == 0) &&
           (layout.biases > 0 || (layout.weights > 0 && network.biases(i) == 0));
  };
  for (const Feature<Scalar>& feature : features(student().activation, standard(point), tolerance)) {
    const std::vector<FeatureMove<Scalar>> moves = feature_moves(student(), feature, network.top, freedom, scales);
    const Index count = static_cast<Index>(moves.size()) - 1;
    if (count < 1) continue;
    found.push_back({count, [=, size = point.size()] {
                       const Layout all{network.weights.rows(), 1, 1};
                       Matrix<Scalar> tangents(size, count);
                       Index n = 0;
                       for (const Matrix<Scalar>& each : exchanges(moves, network))
                         tangents.col(n++) = layout.pack(all.unpack<Scalar>(each)).reshaped();
                       return tangents;
                     }});
  }
  return found;
}

template <class Scalar>
auto EmpiricalObjective<Scalar>::rescaled([[maybe_unused]] const Point& point) const
    -> std::optional<Rescaled<Shared>> {
  if constexpr (std::is_floating_point_v<Scalar>) {
    if (const std::optional<SafeUnits> units = safe_units(student(), setting_->stand_in, point)) {
      const Index d = set_->dimension();
      const auto entry = [&](Index s, Index j) {
        return std::ldexp(set_->entry(s, j), j < d ? -units->input : -units->own.output());
      };
      return {
          {std::make_shared<EmpiricalObjective>(units->of(student(), point.cols()),
                                                TrainingSet<Scalar>(size(), d, entry), rules_, setting_->description),
           units->rescaling(student().layout)}};
    }
  }
  return std::nullopt;
}

}  // namespace popgrad::detail
