#include <openssl/ssl.h>

#include "loopback.hpp"
#include "wire/openssl.hpp"
#include "wire/tls.hpp"

namespace shoal::wire {
namespace {

/// Dials with OpenSSL itself, which unlike `TlsContext` can trust any listener and offer any certificate.
std::string refusal_of_stranger(const std::optional<Credentials>& offered, int version = TLS1_3_VERSION) {
  const Loopback loopback;
  const auto socket = loopback.connect();
  const auto server = TlsContext(Authority::make().issue({Role::scheduler, "s"})).accept(loopback.accept());

  const openssl::Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
  const openssl::Owned<SSL, SSL_free> stranger(SSL_new(context.get()));
  SSL_set_max_proto_version(stranger.get(), version);
  SSL_set_fd(stranger.get(), socket.get());
  if (offered) {
    const openssl::Holder holder(*offered);
    REQUIRE(SSL_use_cert_and_key(stranger.get(), holder.certificate.get(), holder.key.get(), nullptr, 1) ==
            1);
  }
  for (auto step = Progress::wants_read; step != Progress::closed; step = server->handshake()) {
    REQUIRE(step != Progress::done);
    SSL_connect(stranger.get());
  }
  return server->error();
}

TEST_CASE("a caller without a certificate is refused") {
  CHECK(refusal_of_stranger({}) == "the peer has no credentials");
}

TEST_CASE("another cluster's administrator is refused") {
  CHECK(refusal_of_stranger(Authority::make().issue({Role::admin, "admin"})) ==
        "the peer belongs to another cluster");
}

TEST_CASE("older versions of TLS are refused") {
  CHECK(refusal_of_stranger({}, TLS1_2_VERSION) == "the peer does not speak TLS 1.3");
}

}  // namespace
}  // namespace shoal::wire
