// A user's program of supersteps, for the cluster tests. It sees only the SDK's headers and library.

#include <shoal/program.hpp>
#include <shoal/supersteps.hpp>

#include <csignal>
#include <filesystem>
#include <fstream>

namespace {

using namespace shoal;

/// Each step depends on the messages, the votes and the aggregate of the one before. Rank 1 lists its steps
/// in the file `steps`, and is killed in step 11 if it finds the file `trouble`, which it removes.
void walk(GangTask& task) {
  const Graph graph = read_graph(task, {});
  std::vector<std::uint64_t> values(graph.size(), 1);
  Checkpoints checkpoints(task, "walk");
  checkpoints.keep(values);
  Supersteps<std::uint64_t, Sum<std::uint64_t>> steps(task.group(), graph, &checkpoints);
  auto total = steps.aggregator<Sum<std::uint64_t>>();
  while (steps.next()) {
    if (task.group().rank() == 1) {
      std::ofstream("steps", std::ios::app) << steps.number() << ' ';
      if (steps.number() == 11 && std::filesystem::remove("trouble")) ::raise(SIGKILL);
    }
    for (const Vertex vertex : steps.active()) {
      total.add(values[vertex] += total.value() + steps.message(vertex));
      if (steps.number() < 14) steps.send_to_targets(vertex, values[vertex]);
      steps.vote_to_halt(vertex);
    }
  }
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex)
    task.emit(std::to_string(graph.id(vertex)) + '\t' + std::to_string(values[vertex]));
}

}  // namespace

int main(int argc, char** argv) {
  Program program;
  program.gangs["walk"] = {.inputs = {{"edges"}}, .options = {"checkpoint_every"}, .run = walk};
  return serve(program, argc, argv);
}
