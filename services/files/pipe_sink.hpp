#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "shoal/format.hpp"

/// Lets bytes reach a command by reference to the pages that they lie in. A copy into a pipe costs several
/// times as much, since the kernel allocates a page for each 4 KiB.
namespace shoal::files {

/// A sink that writes all that it gets, as it is, to a pipe.
class PipeSink {
 public:
  virtual ~PipeSink() = default;

  /// Null unless the sink is one, or passes all on to one.
  static PipeSink* of(Sink& sink) {
    auto* const pipe = dynamic_cast<PipeSink*>(&sink);
    return pipe != nullptr && pipe->reaches_pipe() ? pipe : nullptr;
  }

  /// As `put_bytes`, for what a file holds at `offset`, or else for what waits in a pipe. Returns how many
  /// bytes it took. The caller gives it the rest in the usual way.
  virtual std::size_t splice(int fd, std::optional<std::uint64_t> offset, std::size_t bytes) = 0;

 private:
  [[nodiscard]] virtual bool reaches_pipe() const { return true; }
};

/// A format whose records are mostly a file's bytes as they stand.
class VerbatimFormat : public Format {
 public:
  /// How many bytes `decode` would take and pass on unchanged, if they are not the last. Otherwise 0.
  [[nodiscard]] virtual std::size_t verbatim_bytes(std::span<const char> bytes) const = 0;
};

}  // namespace shoal::files
