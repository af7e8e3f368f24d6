#pragma once

#include <array>
#include <string>

#include "executor/query.hpp"
#include "shoal/format.hpp"
#include "shoal/gang.hpp"

namespace shoal::executor {

/// The descriptors that a worker starts an executor with.
inline constexpr int socket_fd = 3;
inline constexpr int pool_fd = 4;
inline constexpr int scratch_folder_fd = 5;
/// The inlet of a `Transcript`, which becomes a user's program's standard error. The worker reads what is
/// left in it at the end, which tells why a program could not start.
inline constexpr int program_errors_fd = 6;
inline constexpr std::array inherited_fds{socket_fd, pool_fd, scratch_folder_fd, program_errors_fd};

/// What an executor exits with after a signal to stop, as a shell would after SIGTERM.
inline constexpr int stopped_status = 143;

/// All that an executor can run, besides commands.
struct Repertoire {
  OperatorRegistry operators;
  GangRegistry gangs;
  FormatRegistry formats;
  MakeQuerySource queries;
};

/// Takes on the Unix account, unless that is empty, and runs leases until the worker hangs up or sends
/// SIGTERM. For a stage that names a user's program, it turns into that program.
[[noreturn]] void run(const Repertoire& repertoire, const std::string& account);

/// For a user's program that was started with this flag and the protocol's version: goes on where `run` left
/// off.
inline constexpr std::string_view take_over_flag = "--shoal-take-over";
[[noreturn]] void take_over(const Repertoire& repertoire);

}  // namespace shoal::executor
