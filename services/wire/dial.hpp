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

/// Loads OpenSSL and sets up its algorithms, which is half of a client's dialling. Any thread may do so.
void prepare_to_dial();

/// Dials the scheduler of an access file.
std::unique_ptr<TlsStream> dial(const Access& access, Duration timeout);

}  // namespace shoal::wire
