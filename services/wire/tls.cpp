#include "wire/tls.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "base/units.hpp"
#include "wire/openssl.hpp"

namespace shoal::wire {
namespace {

using openssl::required;

constexpr std::size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;

/// How much passes in one system call: enough to hide its cost, and little enough to stay in the cache.
constexpr std::size_t burst_bytes = 256 * kib;

/// Names, as the handshake's application protocol, a link that goes on in the clear. Its length comes first.
constexpr std::array<unsigned char, 6> clear_protocol{5, 'c', 'l', 'e', 'a', 'r'};

/// Encrypted bytes between OpenSSL and the socket. It has memory only while it holds some, since a worker has
/// two links for every other worker, and nearly all are idle.
class CipherBuffer {
 public:
  /// It must not be empty.
  [[nodiscard]] std::string_view content() const { return {bytes_->data() + begin_, end_ - begin_}; }
  [[nodiscard]] bool empty() const { return begin_ == end_; }

  /// Follow it with `add`.
  [[nodiscard]] std::span<char> room() {
    for (auto& spare : spares()) {
      if (!bytes_) bytes_ = std::move(spare);
    }
    if (!bytes_) bytes_ = std::make_unique_for_overwrite<Storage>();
    return std::span(*bytes_).subspan(end_);
  }
  void add(std::size_t count) {
    end_ += count;
    release_if_empty();
  }
  void drop(std::size_t count) {
    begin_ += count;
    release_if_empty();
  }

 private:
  /// The margin takes the record that ends a burst, and every record's header and tag.
  using Storage = std::array<char, burst_bytes + 2 * record_bytes>;

  using Spares = std::array<std::unique_ptr<Storage>, 4>;

  static Spares& spares() {
    thread_local Spares of_this_thread;
    return of_this_thread;
  }

  void release_if_empty() {
    if (!empty()) return;
    begin_ = end_ = 0;
    for (auto& spare : spares()) {
      if (!spare) spare = std::move(bytes_);
    }
    bytes_.reset();
  }

  std::unique_ptr<Storage> bytes_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

/// Cuts the pieces of a gathered write into records. Only those that straddle pieces are copied.
class RecordCutter {
 public:
  explicit RecordCutter(std::span<const std::string_view> pieces) : pieces_(pieces) {}

  /// Empty at the end. Valid until the next call.
  std::string_view next() {
    std::size_t joined = 0;
    while (joined < record_bytes && advance()) {
      const auto part = current_.substr(0, record_bytes - joined);
      current_.remove_prefix(part.size());
      if (joined == 0 && (part.size() == record_bytes || !advance())) return part;
      joined += part.copy(joined_.data() + joined, part.size());
    }
    return {joined_.data(), joined};
  }

 private:
  bool advance() {
    for (; current_.empty() && !pieces_.empty(); pieces_ = pieces_.subspan(1)) current_ = pieces_.front();
    return !current_.empty();
  }

  std::span<const std::string_view> pieces_;
  std::string_view current_;
  std::array<char, record_bytes> joined_;
};

std::string describe_tls_failure() {
  const int reason = ERR_GET_REASON(ERR_peek_last_error());
  const auto detail = openssl::take_error();
  switch (reason) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
      return "the peer belongs to another cluster";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
      return "the peer refused these credentials";
    case SSL_R_BINDER_DOES_NOT_VERIFY:
      return "the peer does not know the secret";
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      return "the peer has no credentials";
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_HTTP_REQUEST:
    case SSL_R_UNSUPPORTED_PROTOCOL:
      return "the peer does not speak TLS 1.3";
    default:
      return "TLS failed: " + detail;
  }
}

/// OpenSSL works on two buffers and never sees the socket. Its own socket layer would send one record a call
/// and raise SIGPIPE, and its read-ahead moves all buffered bytes again for each record.
class BufferedTlsStream final : public TlsStream {
 public:
  struct End {
    bool dials = false;
    std::optional<Role> expected;
    std::optional<SharedSecret> secret;
    bool may_go_clear = false;
  };

  BufferedTlsStream(SSL_CTX& context, Fd socket, const End& end)
      : TlsStream(std::move(socket)),
        expected_(end.expected),
        secret_(end.secret),
        ssl_(required(SSL_new(&context))) {
    SSL_set_app_data(ssl_.get(), this);
    may_go_clear_ = end.may_go_clear;
    if (end.dials && may_go_clear_)
      required(SSL_set_alpn_protos(ssl_.get(), clear_protocol.data(), clear_protocol.size()) == 0 ? 1 : 0);
    if (secret_) {
      if (!end.dials) SSL_set_verify(ssl_.get(), SSL_VERIFY_NONE, nullptr);
      SSL_set_psk_client_callback(ssl_.get(), offer_secret);
      SSL_set_psk_server_callback(ssl_.get(), give_secret);
    }
    BIO* buffers = required(BIO_new(buffer_method()));
    BIO_set_data(buffers, this);
    BIO_set_init(buffers, 1);
    SSL_set_bio(ssl_.get(), buffers, buffers);
    end.dials ? SSL_set_connect_state(ssl_.get()) : SSL_set_accept_state(ssl_.get());
  }

  static int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* chosen_size,
                             const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
    if (!static_cast<BufferedTlsStream*>(SSL_get_app_data(ssl))->may_go_clear_ ||
        !std::ranges::equal(std::span(offered, offered_size), clear_protocol)) {
      return SSL_TLSEXT_ERR_NOACK;
    }
    *chosen = offered + 1;
    *chosen_size = *offered;
    return SSL_TLSEXT_ERR_OK;
  }

  Progress handshake() override {
    while (error().empty()) {
      const int status = SSL_do_handshake(ssl_.get());
      if (status != 1 && !needs_input(status)) break;
      if (const auto sent = drain(); sent != Progress::done) return sent;
      if (status == 1) return identify_peer();
      if (const auto received = fill(); received != Progress::done) return received;
    }
    return Progress::closed;
  }

  [[nodiscard]] const Identity& peer() const override { return peer_; }

  Transfer read(std::span<char> into) override {
    if (clear_) return read_clear(into);
    std::size_t filled = 0;
    while (filled < into.size() && !broken_) {
      std::size_t count = 0;
      const int status = SSL_read_ex(ssl_.get(), into.data() + filled, into.size() - filled, &count);
      filled += count;
      if (status == 1) continue;
      if (!needs_input(status) || filled > 0) break;
      if (const auto received = fill(); received != Progress::done) return {received};
    }
    return {filled > 0 ? Progress::done : Progress::closed, filled};
  }

  Transfer write(std::span<const std::string_view> pieces) override {
    if (clear_) return send(pieces);
    if (broken_) return {Progress::closed};
    if (unreported_bytes_ == 0) {
      RecordCutter cutter(pieces);
      while (unreported_bytes_ < burst_bytes) {
        const auto record = cutter.next();
        if (record.empty()) break;
        if (SSL_write(ssl_.get(), record.data(), static_cast<int>(record.size())) <= 0) return break_off();
        unreported_bytes_ += record.size();
      }
    }
    if (const auto sent = drain(); sent != Progress::done) return {sent};
    return {Progress::done, std::exchange(unreported_bytes_, 0)};
  }

  [[nodiscard]] bool has_pending_input() const override {
    return broken_ || !incoming_.empty() || SSL_pending(ssl_.get()) > 0;
  }

 private:
  static unsigned give_secret(SSL* ssl, const char* /*identity*/, unsigned char* key, unsigned /*room*/) {
    const auto& secret = *static_cast<BufferedTlsStream*>(SSL_get_app_data(ssl))->secret_;
    std::ranges::copy(secret, key);
    return secret.size();
  }

  static unsigned offer_secret(SSL* ssl, const char* /*hint*/, char* identity, unsigned identity_room,
                               unsigned char* key, unsigned room) {
    std::snprintf(identity, identity_room, "gang");
    return give_secret(ssl, identity, key, room);
  }

  static const BIO_METHOD* buffer_method() {
    static const BIO_METHOD* const method = [] {
      auto* made = required(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "buffers"));
      BIO_meth_set_read(made, give_incoming);
      BIO_meth_set_write(made, take_outgoing);
      BIO_meth_set_ctrl(made,
                        [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }

  static int give_incoming(BIO* buffers, char* into, int size) {
    auto& incoming = static_cast<BufferedTlsStream*>(BIO_get_data(buffers))->incoming_;
    BIO_clear_retry_flags(buffers);
    if (incoming.empty()) {
      BIO_set_retry_read(buffers);
      return -1;
    }
    const auto count = incoming.content().copy(into, size);
    incoming.drop(count);
    return static_cast<int>(count);
  }

  static int take_outgoing(BIO* buffers, const char* bytes, int size) {
    auto& outgoing = static_cast<BufferedTlsStream*>(BIO_get_data(buffers))->outgoing_;
    if (std::cmp_less(outgoing.room().size(), size)) return -1;
    std::memcpy(outgoing.room().data(), bytes, size);
    outgoing.add(size);
    return size;
  }

  /// The first bytes may have come in with the end of the handshake.
  Transfer read_clear(std::span<char> into) {
    if (incoming_.empty()) return receive(into);
    const auto count = incoming_.content().copy(into.data(), into.size());
    incoming_.drop(count);
    return {Progress::done, count};
  }

  Progress fill() {
    const auto received = receive(incoming_.room());
    incoming_.add(received.bytes);
    return received.progress;
  }

  Progress drain() {
    while (!outgoing_.empty()) {
      const auto sent = send(std::array{outgoing_.content()});
      if (sent.progress != Progress::done) return sent.progress;
      outgoing_.drop(sent.bytes);
    }
    return Progress::done;
  }

  /// After a call that did not succeed: either it lacked input, or the stream is broken off.
  bool needs_input(int status) {
    if (SSL_get_error(ssl_.get(), status) == SSL_ERROR_WANT_READ) return true;
    break_off();
    return false;
  }

  Transfer break_off() {
    broken_ = true;
    const auto closed = close_with(describe_tls_failure());
    drain();  // The alert tells the peer why.
    return closed;
  }

  Progress identify_peer() {
    // With a secret, the listening end has no certificate and the dialling end trusts none.
    if (secret_) return Progress::done;
    const auto identity = openssl::read_identity(*SSL_get0_peer_certificate(ssl_.get()));
    if (identity && identity->role == expected_.value_or(identity->role)) {
      peer_ = *identity;
      const unsigned char* protocol = nullptr;
      unsigned protocol_size = 0;
      SSL_get0_alpn_selected(ssl_.get(), &protocol, &protocol_size);
      clear_ = may_go_clear_ && protocol_size != 0;
      return Progress::done;
    }
    broken_ = true;
    if (!identity) return close_with("the peer's certificate has no known role").progress;
    return close_with(fmt::format("the peer has the role {}, not {}", to_string(identity->role),
                                  to_string(*expected_)))
        .progress;
  }

  std::optional<Role> expected_;
  std::optional<SharedSecret> secret_;
  CipherBuffer incoming_;
  CipherBuffer outgoing_;
  openssl::Owned<SSL, SSL_free> ssl_;
  Identity peer_;
  /// The caller's bytes that lie encrypted in `outgoing_`. They count as written once all of it is sent.
  std::size_t unreported_bytes_ = 0;
  /// TLS itself has failed. After a mere failure to send, what has arrived can still be read.
  bool broken_ = false;
  bool may_go_clear_ = false;
  bool clear_ = false;
};

using OwnedContext = openssl::Owned<SSL_CTX, SSL_CTX_free>;

OwnedContext make_context() {
  OwnedContext owned(required(SSL_CTX_new_ex(openssl::algorithms(), nullptr, TLS_method())));
  auto* context = owned.get();
  required(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION));
  required(SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256"));
  required(SSL_CTX_set_num_tickets(context, 0));
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
  // Both ends have the authority's certificate, so it is not sent.
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_alpn_select_cb(context, BufferedTlsStream::choose_protocol, nullptr);
  SSL_CTX_set_max_cert_list(context, 8 * kib);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return owned;
}

}  // namespace

void load_openssl() { openssl_library(); }

struct TlsContext::Settings {
  OwnedContext context;
  std::optional<SharedSecret> secret;
};

TlsContext::TlsContext(const SharedSecret& secret)
    : settings_(std::make_shared<Settings>(Settings{make_context(), secret})) {}

TlsContext::TlsContext(const Credentials& credentials)
    : settings_(std::make_shared<Settings>(Settings{make_context()})) {
  const openssl::Holder holder(credentials);
  auto* context = settings_->context.get();
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);  // As in `CipherBuffer`.
  required(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), holder.authority.get()));
  required(SSL_CTX_use_cert_and_key(context, holder.certificate.get(), holder.key.get(), nullptr, 1));
}

TlsContext TlsContext::willing_to_go_clear() const {
  TlsContext copy = *this;
  copy.may_go_clear_ = true;
  return copy;
}

std::unique_ptr<TlsStream> TlsContext::accept(Fd socket) const {
  return std::make_unique<BufferedTlsStream>(
      *settings_->context, std::move(socket),
      BufferedTlsStream::End{.secret = settings_->secret, .may_go_clear = may_go_clear_});
}

std::unique_ptr<TlsStream> TlsContext::connect(Fd socket, Role expected) const {
  return std::make_unique<BufferedTlsStream>(
      *settings_->context, std::move(socket),
      BufferedTlsStream::End{.dials = true, .expected = expected, .may_go_clear = may_go_clear_});
}

std::unique_ptr<TlsStream> TlsContext::connect(Fd socket) const {
  const SharedSecret& secret = settings_->secret.value();
  return std::make_unique<BufferedTlsStream>(*settings_->context, std::move(socket),
                                             BufferedTlsStream::End{.dials = true, .secret = secret});
}

}  // namespace shoal::wire
