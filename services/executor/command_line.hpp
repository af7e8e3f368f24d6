#pragma once

#include <schema/control.capnp.h>

#include <optional>
#include <string>
#include <vector>

#include "base/lease.hpp"

namespace shoal::executor {

/// `NAME=VALUE` for a process that serves the stage: the job's variables, and `further` on top.
std::vector<std::string> environment_of(msg::Stage::Reader stage,
                                        capnp::List<capnp::Text>::Reader further = {});

/// A command's arguments and environment. What is the same for all tasks of its stage is worked out once.
class CommandLine {
 public:
  /// The messages must outlive it.
  CommandLine(msg::Stage::Reader stage, msg::Command::Reader command);

  /// `gang_variables` replace any of the same names.
  void set_lease(const Lease& lease, msg::Slot::Reader slot, const std::vector<std::string>& gang_variables);
  void set_task(TaskIndex task, const std::optional<std::string>& sole_file);

  /// Both end in a null, and are valid until the next `set_task`.
  [[nodiscard]] char* const* arguments() const { return argument_pointers_.data(); }
  [[nodiscard]] char* const* environment() const { return variable_pointers_.data(); }

  /// Where to look for the program.
  [[nodiscard]] const std::string& search_path() const { return search_path_; }
  /// The task's item, for `shoal each`.
  [[nodiscard]] std::optional<std::string_view> item() const { return item_; }
  [[nodiscard]] bool accepts(int wait_status) const;
  /// The task's input, if that is one file.
  [[nodiscard]] const std::optional<std::string>& file() const { return file_; }
  /// For a status that is not accepted, the likely cause and its remedy, or nothing. `errors` is the end of
  /// standard error.
  [[nodiscard]] std::string_view advice(int wait_status, std::string_view errors) const;

 private:
  msg::Command::Reader command_;
  std::vector<std::string_view> items_;
  std::optional<std::string_view> item_;
  std::optional<std::string> file_;
  std::string search_path_;
  std::vector<std::string> arguments_;
  std::vector<std::string> stage_variables_;
  std::vector<std::string> lease_variables_;
  std::vector<std::string> task_variables_;
  std::vector<char*> argument_pointers_;
  std::vector<char*> variable_pointers_;
};

}  // namespace shoal::executor
