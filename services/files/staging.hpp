#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/system.hpp"
#include "files/spec.hpp"

/// Writers leave pieces in a hidden folder on the output's file system, and the commit takes them from there.
namespace shoal::files {

/// A piece holds what one task wrote, if the output keeps tasks apart, or else all that a lease adds to a
/// file from its first task on.
std::string piece_name(LeaseId lease, TaskIndex first_task);

/// An empty file that says that the piece's writer has closed it for good.
std::string seal_name(const std::string& piece);

/// What starts the message of an error in writing the output.
std::string cannot_write(const Output& output);

/// Runs an action, and turns an error of `std::filesystem` into one about the output.
template <class Action>
auto on_output(const Output& output, Action action) {
  try {
    return action();
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(Fault::failed, cannot_write(output) + ": " + error.code().message());
  }
}

/// Opens the staging folder, and makes it if need be. It lies in the nearest folder above the output that
/// exists, so that a failed job leaves no folders behind.
Fd open_staging_folder(const Output& output, std::uint64_t token);

/// An output's staging folders. It has several if a folder above it appeared while it was written.
class Staging {
 public:
  Staging(const Output& output, std::uint64_t token);

  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  [[nodiscard]] bool exists() const { return !folders_.empty(); }

  /// Where the commit works: in the outermost folder, since any later one appears further in.
  [[nodiscard]] const std::filesystem::path& workplace() const { return folders_.back(); }
  /// Where the commit builds the output.
  [[nodiscard]] std::filesystem::path draft() const { return workplace() / "draft"; }
  /// Where the old output goes if it cannot be exchanged.
  [[nodiscard]] std::filesystem::path set_aside() const { return workplace() / "old"; }

  [[nodiscard]] std::optional<std::filesystem::path> find(const std::string& name) const;

  /// Each folder goes at once, so what is found under its name is never half removed.
  void remove();

 private:
  std::filesystem::path destination_;
  std::vector<std::filesystem::path> folders_;  ///< From the innermost out.
  std::vector<std::filesystem::path> half_removed_;
};

}  // namespace shoal::files
