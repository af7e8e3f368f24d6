#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/system.hpp"

namespace shoal::test {

/// A loopback port that is kept for a daemon. While this object lives, the kernel gives it to nobody who asks
/// for just any port.
class Port {
 public:
  Port();

  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(number_); }

  [[nodiscard]] Fd connect() const;
  /// Sends bytes in the clear, and returns all that comes back until the daemon hangs up.
  [[nodiscard]] std::string exchange(std::string_view request) const;

 private:
  Fd holder_;
  std::uint16_t number_ = 0;
};

}  // namespace shoal::test
