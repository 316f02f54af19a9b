/// Builds a point near the one given whose students compute the teachers' function exactly: step 9 of
/// docs/certificates.md. Its loss is 0, which no rounded sum could show.
#pragma once

#include <optional>
#include <vector>

#include "popgrad/certify/dense/exact.hpp"
#include "popgrad/certify/dense/request.hpp"

namespace popgrad::detail {

template <class Scalar>
struct ZeroLoss {
  Matrix<Interval<Wide<Scalar>>> point;
  bool shares_teachers;  ///< whether step 10 applies
};

/// Each neuron's weights and bias are made a multiple t of a shape: a teacher's, or one that students have in common.
/// Then σ(tz) = gain(t) σ(z), and for each shape and head one top weight or t is solved for.
template <class Scalar>
class ExactCopy {
 public:
  using Bounds = Interval<Wide<Scalar>>;

  /// Students join a shape within the relative `tolerance`. Only if `mirrors` may they do so with a t < 0 that leaves
  /// a linear term.
  static std::optional<ZeroLoss<Scalar>> beside(const Request<Scalar>& request, const Matrix<Scalar>& point,
                                                const Scalar& tolerance, bool mirrors) {
    ExactCopy copy(request, point);
    if (!copy.read_teachers()) return std::nullopt;
    for (Index i = 0; i < copy.first_.cols(); ++i) copy.place(i, tolerance, mirrors);
    for (Shape& shape : copy.shapes_) {
      if (!copy.put_on_sphere(shape) || !copy.balance(shape)) return std::nullopt;
    }
    if (!copy.cancel_linear_terms()) return std::nullopt;
    const std::optional<Matrix<Bounds>> found = copy.point();
    if (!found) return std::nullopt;
    return {{*found, copy.shares_teachers()}};
  }

 private:
  struct Shape {
    Vector<Scalar> rounded;
    std::vector<Bounds> exact;
    std::vector<Bounds> targets;  ///< the teachers' weight of σ(shape) in each head
    Index teachers = 0;
    std::vector<Index> students{};
  };

  ExactCopy(const Request<Scalar>& request, const Matrix<Scalar>& point)
      : request_(request),
        layout_(request.layout),
        form_(request.student().activation),
        is_centred_(request.student().output_bias == OutputBias::optimal),
        first_(with_biases(request.network(request.tasks[0], point))),
        tops_(as_wide_bounds<Scalar, Eigen::Dynamic>(
            layout_.heads > 0
                ? Matrix<Scalar>(
                      request.model().inner_point("certify", point).middleRows(layout_.top_row(), layout_.heads))
                : Matrix<Scalar>(request.network(request.tasks[0], point).top.transpose()))),
        factors_(first_.cols(), Bounds(1)),
        is_read_(tops_.rows(), false) {}

  Index dimension() const { return first_.rows() - 1; }
  bool is_step() const { return !form_.is_polynomial() && form_.ramp.shape == BlurredRamp::Shape::step; }

  /// Whether σ(−z) = ±σ(z), but for a constant that the output bias takes up.
  bool has_parity() const { return form_.parity != Parity::none || (is_step() && is_centred_); }
  Bounds gain(const Bounds& t) const { return form_.parity == Parity::odd || is_step() ? t : abs(t); }

  bool is_zero_at_zero() const {
    if (form_.is_polynomial())
      return form_.parity == Parity::odd || (form_.polynomial.variance == 0 && form_.polynomial.coefficients[0] == 0);
    return form_.is_homogeneous() || form_.parity == Parity::odd || form_.ramp.shape == BlurredRamp::Shape::gelu;
  }

  Shape& add_shape(const Vector<Scalar>& u) {
    return shapes_.emplace_back(Shape{u, {u.data(), u.data() + u.size()}, std::vector<Bounds>(tops_.rows())});
  }

  /// The t with u = t v exactly, if there is one.
  static std::optional<Bounds> ratio(const Vector<Scalar>& u, const Vector<Scalar>& v) {
    Index pivot = 0;
    if (v.cwiseAbs().maxCoeff(&pivot) == 0) return std::nullopt;
    for (Index k = 0; k < u.size(); ++k) {
      if (Wide<Scalar>(u(k)) * v(pivot) != Wide<Scalar>(v(k)) * u(pivot)) return std::nullopt;
    }
    return exact_quotient(Bounds(u(pivot)), Bounds(v(pivot)));
  }

  /// False unless every head has one teacher, with the student's activation and output bias.
  bool read_teachers() {
    if (layout_.heads == 0 && !request_.has_one_output()) return false;
    std::vector<Network<Scalar>> read(tops_.rows());
    for (const WeightedTask<Scalar>& each : request_.tasks) {
      const Task<Scalar>& task = each.objective->task;
      const Network<Scalar> teacher = standardised(task.teacher, {});
      const Index head = layout_.heads > 0 ? each.head : 0;
      if (task.own_activation || (!is_centred_ && teacher.output_bias != each.objective->student.fixed.output_bias))
        return false;
      if (is_read_[head]) {
        const Network<Scalar>& other = read[head];
        if (teacher.top.size() == other.top.size() && teacher.top == other.top &&
            with_biases(teacher) == with_biases(other) && teacher.output_bias == other.output_bias) {
          continue;
        }
        return false;
      }
      is_read_[head] = true;
      read[head] = teacher;
      const Matrix<Scalar> columns = with_biases(teacher);
      for (Index q = 0; q < columns.cols(); ++q) add_teacher(columns.col(q), teacher.top(q), head);
    }
    return true;
  }

  void add_teacher(const Vector<Scalar>& u, const Scalar& top, Index head) {
    if (top == 0 || (largest_entry(u) == 0 && (is_zero_at_zero() || is_centred_))) return;
    Bounds t = 1;
    const auto shape = std::find_if(shapes_.begin(), shapes_.end(), [&](const Shape& each) {
      const std::optional<Bounds> found = ratio(u, each.rounded);
      has_teachers_on_a_line_ = has_teachers_on_a_line_ || found.has_value();
      if (!found || !(form_.is_homogeneous() || abs(*found) == 1) || !(*found > 0 || has_parity())) return false;
      t = *found;
      return true;
    });
    Shape& own = shape == shapes_.end() ? add_shape(u) : *shape;
    own.targets[head] = exact_sum(own.targets[head], exact_product(gain(t), Bounds(top)));
    ++own.teachers;
  }

  /// Gives student i the nearest shape, a teacher's if one is near enough, or else its own.
  void place(Index i, const Scalar& tolerance, bool mirrors) {
    using std::abs;
    const bool may_flip = has_parity() || (mirrors && !form_.is_polynomial() && !is_step());
    Shape* nearest = nullptr;
    Scalar least = tolerance;
    for (Shape& shape : shapes_) {
      if (nearest && nearest->teachers > 0 && shape.teachers == 0) break;
      Index pivot = dimension();
      if (layout_.biases > 0 || shape.rounded(pivot) == 0) shape.rounded.cwiseAbs().maxCoeff(&pivot);
      Scalar t = first_(pivot, i) / shape.rounded(pivot);
      if (!form_.is_homogeneous()) t = t < 0 ? -1 : 1;
      const Scalar distance = largest_entry(first_.col(i) / t - shape.rounded) / largest_entry(shape.rounded);
      if (!(distance < least && is_finite(t) && t != 0 && (t > 0 || may_flip))) continue;
      nearest = &shape;
      least = distance;
      factors_[i] = t;
    }
    (nearest ? *nearest : add_shape(first_.col(i))).students.push_back(i);
  }

  /// Makes the weights of a shape's students exactly as long as the radius. Tied weights are checked as a whole.
  bool put_on_sphere(Shape& shape) {
    if (!request_.model().constraint.is_sphere() || request_.model().basis) return true;
    Bounds squares;
    for (Index k = 0; k < dimension(); ++k) squares = exact_sum(squares, exact_product(shape.exact[k], shape.exact[k]));
    const Bounds radius = request_.model().constraint.radius;
    Bounds factor = squares == exact_product(radius, radius) ? Bounds(1) : radius / sqrt(squares);
    for (Index k = 0; k < dimension() && shape.teachers == 0; ++k)
      shape.exact[k] = exact_product(shape.exact[k], factor);
    if (shape.teachers == 0) factor = 1;
    for (const Index i : shape.students) factors_[i] = factors_[i] < 0 ? -factor : factor;
    return squares > 0 && (form_.is_homogeneous() || factor == 1);
  }

  /// A student that is alone with its shape is silenced by its weights, if that moves it less than its top weight
  /// would.
  bool silence(Shape& shape) {
    if (shape.teachers > 0 || shape.students.size() > 1 || !request_.can_scale() || !(is_zero_at_zero() || is_centred_))
      return false;
    Scalar top(0);
    for (Index h = 0; h < tops_.rows(); ++h)
      top = (std::max)(top, static_cast<Scalar>(abs(tops_(h, shape.students[0])).upper()));
    const Scalar norm = shape.rounded.norm();
    const auto unit = request_.units({norm, top});
    if (top == 0 || (layout_.heads > 0 && top / unit.top <= norm / unit.first)) return false;
    std::fill(shape.exact.begin(), shape.exact.end() - (is_centred_ ? 1 : 0), Bounds());
    return true;
  }

  /// Solves Σ top · gain(t) = target in each head, for the student whose term is largest.
  bool balance(Shape& shape) {
    if (silence(shape)) return true;
    for (Index h = 0; h < tops_.rows(); ++h) {
      if (!is_read_[h]) continue;
      const auto term = [&](Index i) { return exact_product(tops_(h, i), gain(factors_[i])); };
      Index largest = -1;
      for (const Index i : shape.students) largest = largest < 0 || abs(term(i)) > abs(term(largest)) ? i : largest;
      Bounds rest = shape.targets[h];
      for (const Index i : shape.students) rest = i == largest ? rest : exact_sum(rest, -term(i));
      if (rest == (largest < 0 ? Bounds() : term(largest))) continue;
      if (largest < 0) return false;
      if (layout_.heads > 0) {
        tops_(h, largest) = exact_quotient(rest, gain(factors_[largest]));
        continue;
      }
      const Bounds size = exact_quotient(rest, tops_(h, largest));
      if (!form_.is_homogeneous() || request_.model().constraint.is_sphere() || !(size > 0)) return false;
      factors_[largest] = factors_[largest] < 0 ? -size : size;
    }
    return true;
  }

  /// Without parity, t < 0 leaves the term (1 + leak) t z. One shape that is no teacher's is solved for, so that the
  /// terms add up to 0.
  bool cancel_linear_terms() {
    if (has_parity() || std::all_of(factors_.begin(), factors_.end(), [](const Bounds& t) { return t > 0; }))
      return true;
    std::vector<Bounds> terms(shapes_.size());
    std::size_t free = shapes_.size();
    for (std::size_t n = 0; n < shapes_.size(); ++n) {
      for (const Index i : shapes_[n].students) terms[n] += factors_[i] < 0 ? tops_(0, i) * factors_[i] : Bounds();
      if (shapes_[n].teachers == 0 && abs(terms[n]) > (free < n ? abs(terms[free]) : Bounds())) free = n;
    }
    if (free == shapes_.size() || tops_.rows() > 1 || request_.model().constraint.is_sphere()) return false;
    for (Index k = 0; k < dimension() + (is_centred_ ? 0 : 1); ++k) {
      Bounds others;
      for (std::size_t n = 0; n < shapes_.size(); ++n) others += n == free ? Bounds() : terms[n] * shapes_[n].exact[k];
      shapes_[free].exact[k] = -others / terms[free];
    }
    return true;
  }

  /// Empty unless what is not trained has exactly the value that the copy needs.
  std::optional<Matrix<Bounds>> point() const {
    Matrix<Bounds> result(layout_.rows(), first_.cols());
    for (const Shape& shape : shapes_) {
      for (const Index i : shape.students) {
        for (Index k = 0; k <= dimension(); ++k) {
          const Bounds entry = exact_product(shape.exact[k], factors_[i]);
          if ((k < dimension() ? layout_.weights : layout_.biases) > 0) {
            result(k < dimension() ? k : layout_.bias_row(), i) = entry;
          } else if (entry != first_(k, i)) {
            return std::nullopt;
          }
        }
        for (Index h = 0; h < layout_.heads; ++h) result(layout_.top_row() + h, i) = tops_(h, i);
      }
    }
    return request_.model().basis ? tied_point(result) : result;
  }

  /// The θ with exactly this Bθ, if each of its entries is alone in some row of B.
  std::optional<Matrix<Bounds>> tied_point(const Matrix<Bounds>& inner) const {
    const Matrix<Scalar>& basis = *request_.model().basis;
    Matrix<Bounds> theta = Matrix<Bounds>::Zero(basis.cols(), 1);
    for (Index n = 0; n < basis.rows(); ++n) {
      Index j = 0;
      const Scalar size = basis.row(n).cwiseAbs().maxCoeff(&j);
      if (size > 0 && basis.row(n).cwiseAbs().sum() == size) theta(j) = exact_quotient(inner(n), Bounds(basis(n, j)));
    }
    for (Index n = 0; n < basis.rows(); ++n) {
      Bounds entry;
      for (Index j = 0; j < basis.cols(); ++j) entry = exact_sum(entry, exact_product(theta(j), Bounds(basis(n, j))));
      if (entry != inner(n)) return std::nullopt;
    }
    const Bounds radius = request_.model().constraint.radius;
    Bounds squares;
    for (Index j = 0; j < basis.cols(); ++j) squares = exact_sum(squares, exact_product(theta(j), theta(j)));
    if (radius > 0 && squares != exact_product(radius, radius)) return std::nullopt;
    return theta;
  }

  bool shares_teachers() const {
    const auto is_shared = [&](const Shape& shape) {
      return shape.teachers == 1 && std::all_of(shape.students.begin(), shape.students.end(), [&](Index i) {
               return factors_[i] > 0 && tops_(0, i) * shape.targets[0] > 0;
             });
    };
    return request_.is_plain_relu() && dimension() >= 2 && !has_teachers_on_a_line_ &&
           factors_.size() > shapes_.size() && std::all_of(shapes_.begin(), shapes_.end(), is_shared);
  }

  const Request<Scalar>& request_;
  Layout layout_;
  const ActivationForm& form_;
  bool is_centred_;
  Matrix<Scalar> first_;         ///< the students' weights, and then their biases
  Matrix<Bounds> tops_;          ///< a row for each head
  std::vector<Bounds> factors_;  ///< each student's t
  std::vector<bool> is_read_;    ///< whether a task reads that head
  std::vector<Shape> shapes_;    ///< the teachers' come first
  bool has_teachers_on_a_line_ = false;
};

/// The copy that is nearest to the point given, among those that are built from `points` at several tolerances.
template <class Scalar>
std::optional<ZeroLoss<Scalar>> nearest_zero_loss(const Request<Scalar>& request,
                                                  const std::vector<Matrix<Scalar>>& points) {
  std::optional<ZeroLoss<Scalar>> nearest;
  Scalar least = infinity<Scalar>();
  for (const Matrix<Scalar>& point : points) {
    for (const Scalar tolerance : {1e-12, 1e-8, 1e-5, 1e-3, 3e-2}) {
      for (const bool mirrors : {false, true}) {
        std::optional<ZeroLoss<Scalar>> found = ExactCopy<Scalar>::beside(request, point, tolerance, mirrors);
        if (!found) continue;
        const auto center = request.center_of(found->point);
        const Scalar share = center.is_near ? request.moves(center.rounded).maxCoeff() : least;
        if (share < least) nearest = std::move(found);
        least = (std::min)(least, share);
        // Then no student was in doubt.
        if (nearest && request.students() == request.problem.traits().teacher.weights.cols()) return nearest;
      }
    }
  }
  return nearest;
}

}  // namespace popgrad::detail
