#pragma once

#include <memory>

#include "base/time.hpp"
#include "wire/access.hpp"
#include "wire/tls.hpp"

namespace shoal::wire {

/// Connects and completes the handshake, or throws an `unreachable` error with the cause. The stream's
/// descriptor is blocking; `set_blocking` changes that.
std::unique_ptr<TlsStream> dial(const TlsContext& context, const Address& address, Role expected,
                                Duration timeout);

/// Dials the scheduler of an access file. Making one loads OpenSSL, which is most of a client's dialling, and
/// any thread may do so.
class SchedulerDialer {
 public:
  explicit SchedulerDialer(const std::string& access_path);

  [[nodiscard]] const Access& access() const { return access_; }
  [[nodiscard]] std::unique_ptr<TlsStream> dial(Duration timeout) const;

 private:
  Access access_;
  TlsContext context_;
};

}  // namespace shoal::wire
