/// The records of `sgd`, written straight into the memory of their NumPy arrays.
#pragma once

#include "convert.hpp"
#include "popgrad/sgd/sgd.hpp"

namespace popgrad::python {

class RecordArrays final : public detail::RecordTable {
 public:
  Status status = Status::completed;
  std::vector<Index> steps;

  double overhead() const override { return 0; }

  void allocate(std::size_t runs, std::size_t times, const detail::RunRecord& missing) override {
    runs_ = static_cast<Index>(runs);
    times_ = static_cast<Index>(times);
    for_each_part(missing, [&](const char* name, const auto& part, std::initializer_list<Index> shape) {
      fields_.push_back({name, shape, Matrix<double>(part.size(), runs_ * times_)});
    });
  }

  void write(std::size_t run, std::size_t time, const detail::RunRecord& record) override {
    auto field = fields_.begin();
    for_each_part(record, [&](const char* /*name*/, const auto& part, std::initializer_list<Index> /*shape*/) {
      (field++)->numbers.col(static_cast<Index>(run) * times_ + static_cast<Index>(time)) = part.reshaped();
    });
  }

  /// The SgdRuns, which takes the memory over.
  py::object release() {
    const py::dict arguments;
    for (Field& field : fields_) {
      const bool is_kept = field.shape.size() != 2 || field.shape[0] + field.shape[1] > 0;
      field.shape.insert(field.shape.begin(), {runs_, times_});
      const py::object flat =
          give_array(field.numbers.size() > 0 ? std::move(field.numbers) : Matrix<double>(), false).attr("ravel")("F");
      arguments[field.name] = is_kept ? flat.attr("reshape")(give(field.shape)) : flat;
    }
    arguments["status"] = give(status);
    arguments["steps"] = give(steps);
    return call(python_class("SgdRuns"), py::tuple(), arguments);
  }

 private:
  struct Field {
    const char* name;
    std::vector<Index> shape;  ///< of one record
    Matrix<double> numbers;    ///< a column for each record
  };

  /// NumPy's order is by rows.
  template <class Visit>
  static void for_each_part(const detail::RunRecord& record, const Visit& visit) {
    const auto by_rows = [&](const char* name, const Matrix<double>& part) {
      visit(name, part.transpose(), {part.rows(), part.cols()});
    };
    visit("loss", Eigen::Map<const Vector<double>>(&record.loss, 1), {});
    by_rows("q", record.q);
    by_rows("r", record.r);
    by_rows("weights", record.weights);
    const Matrix<double>& top = record.top;
    top.cols() > 1 ? visit("top", top, {top.cols(), top.rows()}) : visit("top", top, {top.rows()});
    visit("biases", record.biases, {record.biases.size()});
    visit("task_losses", record.task_losses, {record.task_losses.size()});
    if (record.test_loss) visit("test_loss", Eigen::Map<const Vector<double>>(&*record.test_loss, 1), {});
  }

  std::vector<Field> fields_;
  Index runs_ = 0;
  Index times_ = 0;
};

template <>
inline py::object give(RecordArrays value) {
  return value.release();
}

}  // namespace popgrad::python
