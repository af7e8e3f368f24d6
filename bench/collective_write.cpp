// Shoal's side of the workload `collective_write`, as peers/mpi_write.c is MPI's.

#include <shoal/collective_view.hpp>
#include <shoal/group.hpp>
#include <shoal/program.hpp>

#include <algorithm>
#include <chrono>

namespace {

using namespace shoal;

/// Rank r writes word 3r of each tile of six 64-bit words. Each word holds its index. Gives the seconds from
/// opening the file to having closed it.
void write_words(GangTask& task) {
  const Group& group = task.group();
  const std::string path(text_option(task.options(), "file").value());
  const std::uint64_t tiles = count_option(task.options(), "tiles");
  const std::uint64_t first_word = std::uint64_t{3} * group.rank();
  const auto words = group.allocate<std::uint64_t>(count_option(task.options(), "call_words"));
  const View view{.displacement = 8 * first_word,
                  .element = {Element::Kind::unsigned_integer, 8},
                  .tile = Layout::vector(1, 1, 6, Layout::bytes(8))};

  group.barrier();
  const auto start = std::chrono::steady_clock::now();
  {
    CollectiveWriter writer(group, path, view);
    for (std::uint64_t at = 0; at < tiles; at += words.size()) {
      const std::size_t count = std::min(words.size(), tiles - at);
      for (std::size_t i = 0; i < count; ++i) words[i] = 6 * (at + i) + first_word;
      writer.write({reinterpret_cast<const char*>(words.data()), 8 * count});
    }
  }
  group.barrier();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (group.rank() == 0) task.emit(std::to_string(time.count()));
}

}  // namespace

int main(int argc, char** argv) {
  Program program;
  program.gangs["write"] = {.inputs = {}, .options = {"file", "tiles", "call_words"}, .run = write_words};
  return serve(program, argc, argv);
}
