#include <array>
#include <future>
#include <random>

#include "base/units.hpp"
#include "loopback.hpp"
#include "support/errors.hpp"
#include "wire/dial.hpp"
#include "wire/local_stream.hpp"

namespace shoal::wire {
namespace {

using namespace std::literals;

std::array<Fd, 2> unix_socket_pair() {
  std::array<int, 2> fds{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds.data()) == 0);
  return {Fd(fds[0]), Fd(fds[1])};
}

struct PlainPair {
  std::array<Fd, 2> sockets = unix_socket_pair();
  std::unique_ptr<Stream> client = std::make_unique<PlainStream>(std::move(sockets[0]));
  std::unique_ptr<Stream> server = std::make_unique<PlainStream>(std::move(sockets[1]));
};

struct LocalPair {
  std::array<Fd, 2> sockets = unix_socket_pair();
  std::unique_ptr<Stream> client = std::make_unique<LocalStream>(std::move(sockets[0]));
  std::unique_ptr<Stream> server = std::make_unique<LocalStream>(std::move(sockets[1]));
};

struct TlsCluster {
  /// Steps both ends in turn, as often as a handshake can need.
  void link(const Credentials& dialler, const Credentials& listener, Role expected = Role::scheduler) {
    auto sockets = unix_socket_pair();
    client = TlsContext(dialler).connect(std::move(sockets[0]), expected);
    server = TlsContext(listener).accept(std::move(sockets[1]));
    for (int round = 0; round < 3; ++round) {
      client_state = client->handshake();
      server_state = server->handshake();
    }
  }

  Authority authority = Authority::make();
  Credentials scheduler = authority.issue({Role::scheduler, "scheduler"});
  Credentials ana = authority.issue({Role::user, "ana"});
  std::unique_ptr<TlsStream> client;
  std::unique_ptr<TlsStream> server;
  Progress client_state{};
  Progress server_state{};
};

struct TlsPair : TlsCluster {
  TlsPair() { link(ana, scheduler); }
};

Transfer write_text(Stream& stream, std::string_view text) { return stream.write(std::array{text}); }

std::string read_text(Stream& stream, std::size_t limit = 100) {
  std::string text(limit, '\0');
  text.resize(stream.read(text).bytes);
  return text;
}

TEST_CASE("an authenticated link goes on in the clear only if both ends are willing") {
  const TlsCluster cluster;
  for (const int willing : {0, 1, 2, 3}) {
    CAPTURE(willing);
    const auto context = [&](const Credentials& credentials, int end) {
      return (willing & end) != 0 ? TlsContext(credentials).willing_to_go_clear() : TlsContext(credentials);
    };
    auto sockets = unix_socket_pair();
    const auto client = context(cluster.ana, 1).connect(std::move(sockets[0]), Role::scheduler);
    const auto server = context(cluster.scheduler, 2).accept(std::move(sockets[1]));
    client->handshake();
    server->handshake();
    REQUIRE(client->handshake() == Progress::done);
    // It arrives together with the end of the handshake.
    write_text(*client, "early");
    REQUIRE(server->handshake() == Progress::done);
    CHECK(server->peer().name == "ana");
    CHECK(read_text(*server) == "early");

    write_text(*server, "secret");
    std::string on_the_wire(100, '\0');
    REQUIRE(::recv(client->fd(), on_the_wire.data(), on_the_wire.size(), MSG_PEEK) > 0);
    CHECK(test::contains(on_the_wire, "secret") == (willing == 3));
    CHECK(read_text(*client) == "secret");
  }
}

/// Pieces of every scale, empty ones too.
std::vector<std::string_view> cut_at_random(std::string_view text, std::mt19937& random) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, random() % (1U << (random() % 19))));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

TEST_CASE_TEMPLATE("gathered writes arrive intact through a socket that is often full", Pair, PlainPair,
                   LocalPair, TlsPair) {
  Pair pair;
  std::mt19937 random(1);
  std::string sent(3 * mib, '\0');
  for (char& c : sent) c = static_cast<char>(random());

  std::string received;
  std::size_t written = 0;
  int stalls = 0;
  for (int step = 0; step < 100'000 && received.size() < sent.size(); ++step) {
    const auto result = pair.client->write(cut_at_random(std::string_view(sent).substr(written), random));
    written += result.bytes;
    stalls += result.progress == Progress::wants_write ? 1 : 0;
    received += read_text(*pair.server, 1 + (random() % 50'000));
  }
  CHECK(stalls > 0);
  CHECK(written == sent.size());
  CHECK((received == sent));
}

TEST_CASE_TEMPLATE("a closed peer is reported after its last bytes, with no signal", Pair, PlainPair,
                   LocalPair, TlsPair) {
  Pair pair;
  std::array<char, 1> byte{};
  CHECK(pair.server->read(byte).progress == Progress::wants_read);
  write_text(*pair.client, "last");
  pair.client.reset();
  CHECK(write_text(*pair.server, "unheard").progress == Progress::closed);
  CHECK(read_text(*pair.server) == "last");
  CHECK(pair.server->read(byte).progress == Progress::closed);
  CHECK(pair.server->error() == "the peer closed the connection");
}

TEST_CASE_FIXTURE(TlsPair, "each end learns who the other is") {
  CHECK(client_state == Progress::done);
  CHECK(server_state == Progress::done);
  CHECK(client->peer() == Identity{Role::scheduler, "scheduler"});
  CHECK(server->peer() == Identity{Role::user, "ana"});
}

TEST_CASE_TEMPLATE("input that has left the socket but was not read is pending", Pair, LocalPair, TlsPair) {
  const Pair pair;
  const auto& client = pair.client;
  const auto& server = pair.server;
  write_text(*client, "ab");
  write_text(*client, "c");
  CHECK_FALSE(server->has_pending_input());
  for (const auto* expected : {"a", "b", "c"}) {
    CHECK(read_text(*server, 1) == expected);
    CHECK(server->has_pending_input() == (*expected != 'c'));
  }
}

TEST_CASE_FIXTURE(TlsPair, "small pieces share one encrypted record") {
  constexpr int record_overhead = 22;
  CHECK(client->write(std::vector(100, "secret"sv)).bytes == 600);
  std::string cipher(4 * kib, '\0');
  CHECK(::recv(server->fd(), cipher.data(), cipher.size(), 0) == 600 + record_overhead);
  CHECK_FALSE(test::contains(cipher, "secret"));
}

TEST_CASE_FIXTURE(TlsPair, "a forged record closes the stream") {
  write_text(*client, "true");
  write_all(client->fd(), "\x17\x03\x03\x00\x20"s + std::string(32, 'x'), "send");
  CHECK(read_text(*server) == "true");
  CHECK(server->has_pending_input());
  std::array<char, 1> byte{};
  CHECK(server->read(byte).progress == Progress::closed);
}

TEST_CASE_FIXTURE(TlsCluster, "a listener of another cluster is refused") {
  link(ana, Authority::make().issue({Role::scheduler, "scheduler"}));
  CHECK(client_state == Progress::closed);
  CHECK(server_state == Progress::closed);
  CHECK(client->error() == "the peer belongs to another cluster");
}

TEST_CASE_FIXTURE(TlsCluster, "a user cannot pose as the scheduler") {
  link(ana, authority.issue({Role::user, "scheduler"}));
  CHECK(client_state == Progress::closed);
  CHECK(client->error() == "the peer has the role user, not scheduler");
  CHECK(write_text(*client, "secret").progress == Progress::closed);
}

TEST_CASE_FIXTURE(TlsCluster, "a caller that does not speak TLS is refused") {
  auto sockets = unix_socket_pair();
  write_all(sockets[0].get(), "GET / HTTP/1.1\r\n\r\n", "send");
  server = TlsContext(scheduler).accept(std::move(sockets[1]));
  CHECK(server->handshake() == Progress::closed);
  CHECK(server->error() == "the peer does not speak TLS 1.3");
}

TEST_CASE_FIXTURE(TlsCluster, "dialling gives a blocking stream to the scheduler") {
  const Loopback loopback;
  auto dialled = std::async(std::launch::async, [&] {
    const auto stream = dial(TlsContext(ana), loopback.address, Role::scheduler, 30s);
    write_text(*stream, "ping");
    return read_text(*stream);
  });
  server = TlsContext(scheduler).accept(loopback.accept());
  set_blocking(server->fd(), true);
  CHECK(server->handshake() == Progress::done);
  CHECK(read_text(*server) == "ping");
  write_text(*server, "pong");
  CHECK(dialled.get() == "pong");
}

TEST_CASE_FIXTURE(TlsCluster, "a failure to dial names the address and the cause") {
  Loopback loopback;
  const auto start = "cannot reach the scheduler at " + to_string(loopback.address);
  CHECK(test::error_of([&] { dial(TlsContext(ana), loopback.address, Role::scheduler, 10ms); }) ==
        start + ": it does not answer");
  loopback.listener.reset();
  CHECK(test::error_of([&] { dial(TlsContext(ana), loopback.address, Role::scheduler, 30s); }) ==
        start + ": nothing is listening there");
}

}  // namespace
}  // namespace shoal::wire
