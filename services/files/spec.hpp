#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/view_spec.hpp"
#include "shoal/operator.hpp"

/// Users' files: listing, splitting, reading, writing and committing. Relative paths start at the process's
/// working folder.
namespace shoal::files {

enum class Compression { none, gzip, zstd };

/// How an input is cut into tasks' shares.
struct Split {
  enum class Rule {
    automatic,  ///< As the `SplitGoal` suggests.
    size,       ///< Every `size_bytes`.
    file,       ///< Between files.
  };
  Rule rule = Rule::automatic;
  std::uint64_t size_bytes = 0;

  bool operator==(const Split&) const = default;
};

struct Input {
  /// Files, folders and glob patterns.
  std::vector<std::string> patterns;
  /// A name in the `FormatRegistry`. If empty, it follows from the files' extensions.
  std::string format;
  /// Fixed for the format `fixed`, and for views that state their element type.
  RecordFormat records;
  Split split;
  /// For the format.
  Options options;
  /// Each applies to one file after another.
  Views views;

  bool operator==(const Input&) const = default;
};

/// What the reading stage asks of the split.
struct SplitGoal {
  /// The stated number of tasks, or 0.
  std::uint32_t tasks = 0;
  /// A command's answer may depend on its share, so its split must not depend on the cluster.
  bool for_command = false;

  bool operator==(const SplitGoal&) const = default;
};

/// Records are written as they come.
struct Output {
  enum class Kind {
    dir,   ///< One part a task, and `_SUCCESS`.
    file,  ///< One file, in task order.
  };
  Kind kind = Kind::dir;
  std::string path;
  bool overwrite = false;
  /// If not stated, it follows from a file's extension, and a folder's parts are not compressed.
  std::optional<Compression> compression;
  /// For a file of rows from commands: if all tasks start with the same row, only the first is kept.
  bool one_header = false;
  /// For a file that is not compressed.
  Views views;

  /// Whether the commit needs to know which task wrote what.
  [[nodiscard]] bool keeps_tasks_apart() const { return kind == Kind::dir || one_header || !views.empty(); }

  bool operator==(const Output&) const = default;
};

// The job file's names: `none`, `gzip`, `zstd`. An unknown name is an `invalid` error that suggests the
// nearest.
Compression parse_compression(std::string_view name);
std::string_view name_of(Compression compression);

/// Throws an `invalid` error if a pattern certainly matches nothing, or its first match cannot be an input.
/// It looks no further than that match, and lets a lack of permission pass: tasks may run under another
/// account.
void check_input(const Input& input);

/// False if a pattern shows that a sample would be poor or slow: a compressed file is sampled only at its
/// start, and finding a row of CSV may take a long search.
bool samples_well(const Input& input);

/// Throws an `invalid` error if the output exists, unless `overwrite` is set and it is a regular file, or a
/// folder with nothing but parts and `_SUCCESS`. It lets a lack of permission pass.
void check_output(const Output& output);

}  // namespace shoal::files
