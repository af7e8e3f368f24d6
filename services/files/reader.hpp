#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "files/rows.hpp"
#include "files/spec.hpp"
#include "shoal/format.hpp"

namespace shoal::files {

/// Reads tasks' shares of a listed input. Make one for a stage, and use it for one task after another.
class Reader {
 public:
  /// `listing` is a `Listing`'s bytes, and is copied. `formats` outlives it.
  Reader(const Input& input, std::string_view listing, const FormatRegistry& formats = built_in_formats());
  ~Reader();

  /// Deals the listing's splits to another number of tasks.
  void deal_among(std::uint32_t tasks);

  /// From now on, views are shared out in rows of so many elements, and must end with a row.
  void share_in_rows(std::uint64_t row_length);

  /// Gives the task's records to the sink, and stops early once that is satisfied. It does not call `finish`.
  /// Each file must have the header of the input's first, unless `rows_for` has let it have its own.
  void read(TaskIndex task, Sink& sink);

  /// Throws an error with the problem, and the file and the line or offset of what `read` gives at this
  /// position. It reads the share again to find them. It returns if the share is shorter.
  void blame(TaskIndex task, std::uint64_t position, std::string_view problem) const;

  /// The bytes of the files, or of their views, that the task's share takes up.
  [[nodiscard]] std::uint64_t share_bytes(TaskIndex task) const;
  /// See `Contents::row_length`.
  [[nodiscard]] std::uint64_t row_length() const;

  /// For a task that turns its rows into text itself. If it reads one file under `split = "file"`, it gets
  /// that file's own header.
  Rows rows_for(TaskIndex task);

  /// The type of the task's elements, if it reads a view.
  [[nodiscard]] std::optional<Element> element(TaskIndex task) const;

  /// The path of the one file that the task reads from, or nothing if it has none or several.
  [[nodiscard]] std::optional<std::string> sole_file(TaskIndex task) const;

  /// Gives the sink about `count` records, from evenly spread offsets in all of the files.
  void sample(std::uint32_t count, Sink& sink);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal::files
