// How do I spread a census over a cluster?
// Each process takes a shard of the runs, and the first merges them, with the end of every run. To show that nothing is
// lost, it then repeats the whole census alone. usage: mpirun -n PROCESSES census_mpi
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <popgrad/solve/census.hpp>

namespace {

using Census = popgrad::Census<double>;
constexpr int k = 10;
constexpr popgrad::Index runs = 400;

/// Hands the bytes of any result to `move`, which sends or receives them. The processes run one program on like
/// machines, so bytes will do. A size comes before its entries, so that a receiver can make room.
template <class Value, class Move>
void transfer(Value& value, const Move& move) {
  if constexpr (popgrad::has_fields<Value>) {
    popgrad::for_each_field(value, [&](const char* /*name*/, auto& field) { transfer(field, move); });
  } else if constexpr (std::is_trivially_copyable_v<Value>) {
    move(&value, sizeof value);
  } else if constexpr (std::is_base_of_v<Eigen::EigenBase<Value>, Value>) {
    std::array shape{value.rows(), value.cols()};
    transfer(shape, move);
    value.resize(shape[0], shape[1]);
    move(value.data(), sizeof(double) * value.size());
  } else {
    std::size_t size = value.size();
    transfer(size, move);
    value.resize(size);
    for (auto& item : value) transfer(item, move);
  }
}

std::vector<popgrad::Index> print_counts(const char* name, const Census& census) {
  std::vector<popgrad::Index> counts;
  std::printf("%s: %td runs, %td spurious\n", name, census.runs, census.spurious);
  for (const auto& each : census.classes) {
    std::printf("  %4td at loss %.9f, a %s\n", each.count, each.loss, to_string(each.kind));
    counts.push_back(each.count);
  }
  return counts;
}

}  // namespace

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  int rank = 0;
  int processes = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &processes);

  const popgrad::Landscape<double> landscape(Eigen::MatrixXd::Identity(k, k));
  popgrad::CensusOptions options;
  options.threads = 1;
  options.descent.loss_target = 1e-3;
  options.keep_ends = true;
  options.first_run = runs * rank / processes;
  options.runs = runs * (rank + 1) / processes - options.first_run;
  Census census = popgrad::census(landscape, options);

  if (rank > 0) {
    transfer(census, [](void* data, std::size_t size) {
      MPI_Send(data, static_cast<int>(size), MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    });
  } else {
    for (int sender = 1; sender < processes; ++sender) {
      Census shard;
      transfer(shard, [&](void* data, std::size_t size) {
        MPI_Recv(data, static_cast<int>(size), MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      });
      census = popgrad::merge(landscape, census, shard);
    }
    std::printf("%d processes\n", processes);
    const auto merged = print_counts("merged", census);
    options.runs = runs;
    const Census alone = popgrad::census(landscape, options);
    std::printf("The counts %s.\n", merged == print_counts("one process", alone) ? "are the same" : "DIFFER");
    const auto is_same = [](const auto& a, const auto& b) {
      return a.point == b.point && a.class_index == b.class_index;
    };
    const bool same_ends =
        std::equal(census.ends.begin(), census.ends.end(), alone.ends.begin(), alone.ends.end(), is_same);
    std::printf("The %zu ends %s.\n", census.ends.size(), same_ends ? "are the same" : "DIFFER");
  }
  MPI_Finalize();
}
