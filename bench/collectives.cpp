// Shoal's side of `bench/run collectives`: gang operators for two ranks. peers/mpi_collectives.c is MPI's.

#include <shoal/group.hpp>
#include <shoal/program.hpp>

#include <array>
#include <fstream>
#include <stdexcept>

#include "peers/collective_work.h"

namespace {

using shoal::Group;
using shoal::Reduce;
using Values = std::span<double>;

enum class Way { declared, ordinary, pool };
constexpr std::array way_names{"declared", "ordinary", "pool"};

void write(Values values, long seed) { write_message(values.data(), values.size(), seed); }
std::uint64_t read(std::span<const double> values) { return read_message(values.data(), values.size()); }

class Memory {
 public:
  Memory(const Group& group, Way way, std::size_t count) {
    if (way == Way::pool) {
      pooled_ = group.allocate<double>(count);
    } else {
      // Aligned as MPI's is.
      constexpr std::size_t page_bytes = 4096;
      ordinary_.reset(static_cast<double*>(
          std::aligned_alloc(page_bytes, (count * sizeof(double) / page_bytes + 1) * page_bytes)));
    }
    values_ = {way == Way::pool ? pooled_.data() : ordinary_.get(), count};
  }

  [[nodiscard]] Values values() const { return values_; }

 private:
  shoal::PoolBuffer<double> pooled_;
  std::unique_ptr<double, decltype(&std::free)> ordinary_{nullptr, std::free};
  Values values_;
};

/// The four calls at one size, made in one way. Each returns a checksum of what this rank read.
class Cell {
 public:
  Cell(const Group& group, Way way, std::size_t count)
      : group_(group),
        way_(way),
        in_memory_(group, way, 2 * count),
        out_memory_(group, way, 2 * count),
        in_(in_memory_.values().first(count)),
        out_(out_memory_.values().first(count)) {
    if (way != Way::declared) return;
    send_ = group.declare().send(in_, other_);
    receive_ = group.declare().receive(out_, other_);
    all_reduce_ = group.declare().all_reduce(in_, Reduce::sum);
    broadcasts_ = {group.declare().broadcast(in_, 0), group.declare().broadcast(in_, 1)};
    all_to_all_ = group.declare().all_to_all(in_memory_.values(), out_memory_.values());
  }

  std::uint64_t round_trip(long turn) {
    auto sum = rank_ == 1 ? receive() : 0;
    write(in_, turn + rank_);
    if (!restart(send_)) group_.send(in_, other_);
    return rank_ == 0 ? receive() : sum;
  }

  std::uint64_t all_reduce(long turn) {
    write(in_, turn + rank_);
    if (!restart(all_reduce_)) group_.all_reduce(in_, Reduce::sum);
    return read(in_);
  }

  std::uint64_t broadcast(long turn) {
    const shoal::Rank root = turn % 2;
    if (root == rank_) write(in_, turn + rank_);
    if (way_ == Way::pool) {
      const auto data = group_.borrow_broadcast(in_, root);
      return root == rank_ ? 0 : read(*data);
    }
    if (!restart(broadcasts_[root])) group_.broadcast(in_, root);
    return root == rank_ ? 0 : read(in_);
  }

  std::uint64_t all_to_all(long turn) {
    write(in_memory_.values(), turn + rank_);
    if (way_ == Way::pool) {
      const auto parts = group_.borrow_all_to_all(in_memory_.values());
      return read(parts[0]) + read(parts[1]);
    }
    if (!restart(all_to_all_)) group_.all_to_all(in_memory_.values(), out_memory_.values());
    return read(out_) + read(out_memory_.values().last(out_.size()));
  }

 private:
  std::uint64_t receive() {
    if (way_ == Way::pool) return read(*group_.borrow<double>(other_));
    if (!restart(receive_)) group_.receive(out_, other_);
    return read(out_);
  }

  /// Runs a declared call, if this cell has them.
  bool restart(shoal::Request& request) const {
    if (way_ != Way::declared) return false;
    request.start();
    request.wait();
    return true;
  }

  const Group& group_;
  Way way_;
  shoal::Rank rank_ = group_.rank();
  shoal::Rank other_ = 1 - rank_;
  Memory in_memory_;
  Memory out_memory_;
  Values in_;
  Values out_;
  shoal::Request send_;
  shoal::Request receive_;
  shoal::Request all_reduce_;
  std::array<shoal::Request, 2> broadcasts_;
  shoal::Request all_to_all_;
};

template <std::uint64_t (Cell::*Call)(long)>
std::uint64_t run_once(void* cell, long turn) {
  return (static_cast<Cell*>(cell)->*Call)(turn);
}

void time_all(shoal::GangTask& task) {
  constexpr std::array runs{run_once<&Cell::round_trip>, run_once<&Cell::all_reduce>,
                            run_once<&Cell::broadcast>, run_once<&Cell::all_to_all>};
  const auto& group = task.group();
  const bool over_network = group.place_of(1) != 0;
  auto* counter = map_counter(task.options().at("counter").c_str());
  const std::unique_ptr<FILE, decltype(&std::fclose)> out(
      std::fopen(task.options().at("figures").c_str(), "a"), std::fclose);
  if (!out) throw std::runtime_error("cannot write the figures");
  for (const auto bytes : message_sizes) {
    const auto turns = calls_in_batch(bytes, over_network, std::stod(task.options().at("scale")));
    for (const auto way :
         bytes <= max_small_bytes ? std::vector{Way::declared} : std::vector{Way::ordinary, Way::pool}) {
      Cell cell(group, way, bytes / sizeof(double));
      for (int call = 0; call < calls; ++call) {
        group.barrier();
        time_batches(out.get(), call, bytes, way_names.at(static_cast<int>(way)), counter,
                     static_cast<int>(group.rank()), turns, runs.at(call), &cell);
      }
    }
  }
}

std::int64_t bytes_in(const char* file, std::string_view field) {
  std::ifstream lines(file);
  std::string word;
  while (lines >> word && word != field) continue;
  std::int64_t kib = 0;
  lines >> kib;
  return kib * 1024;
}

/// Prints how much one large call adds to a rank's memory. The resident peak would count the other rank's
/// pool buffer too, so for those it is the growth of both ranks' proportional shares, halved.
void weigh(shoal::GangTask& task) {
  const auto& group = task.group();
  const bool in_pool = task.options().at("way") == "pool";
  const Memory memory(group, in_pool ? Way::pool : Way::ordinary,
                      shoal::count_option(task.options(), "bytes") / sizeof(double));
  write(memory.values(), group.rank());
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  const auto held = [&] {
    group.barrier();
    if (!in_pool) return bytes_in("/proc/self/status", "VmHWM:");
    const auto own =
        bytes_in("/proc/self/smaps_rollup", "Pss_Anon:") + bytes_in("/proc/self/smaps_rollup", "Pss_Shmem:");
    return group.reduced(own, Reduce::sum) / 2;
  };
  const auto before = held();
  task.options().at("call") == "broadcast" ? group.broadcast(memory.values(), 0)
                                           : group.all_reduce(memory.values(), Reduce::sum);
  const auto growth = group.reduced(held() - before, Reduce::max);
  if (group.rank() == 0) task.emit(std::to_string(growth));
}

}  // namespace

int main(int argc, char** argv) {
  shoal::Program program;
  program.gangs["time"] = {.inputs = {}, .options = {"scale", "counter", "figures"}, .run = time_all};
  program.gangs["weigh"] = {.inputs = {}, .options = {"call", "way", "bytes"}, .run = weigh};
  return shoal::serve(program, argc, argv);
}
