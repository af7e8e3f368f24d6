#pragma once

#include <array>
#include <memory>

#include "wire/credentials.hpp"
#include "wire/stream.hpp"

namespace shoal::wire {

/// A key that all of a gang's ranks know.
using SharedSecret = std::array<unsigned char, 32>;

/// TLS 1.3, with both ends authenticated by the cluster's authority, or by a shared secret.
class TlsStream : public Stream {
 public:
  /// Call this until it returns `done`, before any `read` or `write`. The dialling end finishes first, so if
  /// its certificate is refused it learns that from its first `read`.
  virtual Progress handshake() = 0;

  /// Known once the handshake is done.
  [[nodiscard]] virtual const Identity& peer() const = 0;

 protected:
  using Stream::Stream;
};

/// Spares processes that are forked later the loading. It starts no random generator, whose state they would
/// see.
void load_openssl();

/// Makes the streams of one holder of credentials. Copies are cheap, any thread may use one, and streams may
/// outlive it. OpenSSL is not loaded until the first context, key or authority is made.
class TlsContext {
 public:
  /// Throws an `invalid` error if the credentials are damaged.
  explicit TlsContext(const Credentials& credentials);

  /// For links on which both ends prove that they know the secret. They have no roles or identities.
  explicit TlsContext(const SharedSecret& secret);

  /// A copy whose streams leave TLS after the handshake and go on in the clear, if the other end's context is
  /// such a copy too. The handshake itself settles that, so nobody on the path can bring it about.
  [[nodiscard]] TlsContext willing_to_go_clear() const;

  /// The listening end, which takes any role.
  [[nodiscard]] std::unique_ptr<TlsStream> accept(Fd socket) const;

  /// The dialling end, whose handshake fails unless the peer has the expected role.
  [[nodiscard]] std::unique_ptr<TlsStream> connect(Fd socket, Role expected) const;
  /// The dialling end, with a shared secret.
  [[nodiscard]] std::unique_ptr<TlsStream> connect(Fd socket) const;

 private:
  struct Settings;
  std::shared_ptr<const Settings> settings_;
  bool may_go_clear_ = false;
};

}  // namespace shoal::wire
