#pragma once

#include <string>

#include "executor/query.hpp"
#include "shoal/format.hpp"
#include "shoal/operator.hpp"

namespace shoal::executor {

/// The descriptors that a worker starts an executor with.
inline constexpr int socket_fd = 3;
inline constexpr int pool_fd = 4;
inline constexpr int scratch_folder_fd = 5;

/// Takes on the Unix account, unless that is empty, and runs leases until the worker hangs up or sends
/// SIGTERM.
[[noreturn]] void run(const OperatorRegistry& operators, const FormatRegistry& formats,
                      const MakeQuerySource& queries, const std::string& account);

}  // namespace shoal::executor
