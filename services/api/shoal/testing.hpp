#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "shoal/program.hpp"
#include "shoal/run_ranks.hpp"

/// Runs operators inside a unit test, with no cluster and no job file. Each function returns the output of
/// every task, and throws what the operator throws.
namespace shoal {

/// The records of a whole input, which the tasks share in contiguous runs. A table comes without its header.
struct TestInput {
  std::string bytes;
  Input::Shape shape;
};

struct OperatorTest {
  std::uint32_t tasks = 1;
  Options options;
  TestInput input;
};

std::vector<std::string> test_operator(const StreamingOperator& subject, const OperatorTest& test);

struct GangTest {
  Rank ranks = 1;
  Options options;
  std::map<std::string, TestInput> inputs;
  /// Give the same one to two runs to test a restart. By default, a new one that is removed afterwards.
  std::string checkpoint_folder;
  /// Which ranks share memory, and which talk over loopback.
  RankOptions placement;
};

/// The ranks are threads of this process.
std::vector<std::string> test_gang(const GangOperator& subject, const GangTest& test);

}  // namespace shoal
