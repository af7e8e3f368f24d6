#pragma once

#include <stdexcept>
#include <string>

namespace shoal {

/// Errors are classed by their remedy. The values are the program's exit statuses.
enum class Fault {
  failed = 1,       ///< The work went wrong; mend the cause and run it again.
  invalid = 2,      ///< What was asked for is wrong; change the request.
  unreachable = 3,  ///< The cluster is out of reach, or refused the caller.
};

/// An error whose message is written for the user: what was wrong, where, and what to do.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace shoal
