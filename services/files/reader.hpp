#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "files/spec.hpp"
#include "shoal/operator.hpp"

namespace shoal::files {

/// Reads tasks' shares of a listed input. Make one for a stage, and use it for one task after another.
class Reader {
 public:
  /// `listing` is a `Listing`'s bytes, and is copied.
  Reader(const Input& input, std::string_view listing);
  ~Reader();

  /// Gives the task's records to the sink, and stops early once that is satisfied. It does not call `finish`.
  void read(TaskIndex task, Sink& sink);

  /// The path of the one file that the task reads from, or nothing if it has none or several.
  [[nodiscard]] std::optional<std::string> sole_file(TaskIndex task) const;

  /// Gives the sink about `count` records, from evenly spread offsets in all of the files.
  void sample(std::uint32_t count, Sink& sink);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal::files
