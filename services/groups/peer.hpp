#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "groups/link.hpp"
#include "groups/mailroom.hpp"

namespace shoal::groups {

/// The way to one rank, as `join` found it.
struct Connection {
  std::unique_ptr<SharedMemory> mapping;  ///< Of another rank on this worker.
  std::span<char> pool;                   ///< Empty for a rank on another worker.
  pid_t process = 0;                      ///< Whose ordinary memory may be read directly, if not 0.
  std::unique_ptr<Link> link;
};

/// A rank's conversation with one rank, which may be itself: matching, credit and rendezvous. Whatever it
/// throws ends the gang.
class Peer final : private Link::Listener {
 public:
  Peer(Mailroom& room, Rank rank, Connection connection);

  [[nodiscard]] Link& link() const { return *connection_.link; }
  [[nodiscard]] std::span<char> pool() const { return connection_.pool; }
  [[nodiscard]] bool has_left() const { return left_; }

  /// Returns whether anything moved.
  bool poll() {
    const bool wrote = link().sending() && link().flush();
    if (link().receive(*this)) return true;
    if (!link().end().empty() && !left_) fail_lost();
    return wrote;
  }

  /// Whether a send of these bytes lets the peer read them where they lie.
  [[nodiscard]] bool lends(const Region& data) const;
  void send(Transfer& transfer);
  void receive(Transfer& transfer);
  /// Gives the receive an early message of this peer, if one matches.
  bool receive_early(Transfer& transfer);
  /// Ends a borrow that is held.
  void release(Transfer& receive);

  /// Tells the peer which collective call this rank waits for it in, once for each call.
  void probe();
  /// Compares the call that the peer waits in, if any. Returns it if this rank no longer remembers that call.
  std::optional<Header> check_probe();
  void tell_passed(const Header& probe);

  // Those that can move a call.
  [[nodiscard]] std::uint64_t frames_sent() const { return frames_sent_; }
  [[nodiscard]] std::uint64_t frames_heard() const { return frames_heard_; }
  /// Asks whom the peer waits for, unless it has yet to answer that.
  void inquire();
  /// Does nothing unless the peer has asked.
  void answer_inquiry(const Header& report, const Region& tallies);

  void say_farewell();
  void say_failure(Rank culprit, const std::string& reason);
  /// Throws if the peer has sent something that was never received.
  void require_all_received() const;

 private:
  std::optional<Region> on_header(const Header& header) override;
  void on_payload() override;

  std::optional<Region> on_message(const Header& message);
  Transfer* take_posted(const Header& message);
  Early* take_early(const Transfer& receive);
  /// Checks a message against its receive, and takes it unless its bytes follow.
  void accept(Transfer& transfer, const Header& message);
  void deliver_early(Early& early, Transfer& transfer);

  // In peer_offers.cpp.
  [[nodiscard]] bool on_other_die() const;
  [[nodiscard]] bool can_stream(const Signature& call) const;
  [[nodiscard]] Header::Source source_of(const Transfer& send) const;
  void offer(Transfer& send);
  [[nodiscard]] bool reads_in_place(const Transfer& receive, const Header& offer) const;
  void take_in_place(Transfer& receive, const Header& offer);
  void fetch(Transfer& receive, const Header& offer);
  bool read_process(const Region& into, std::uint64_t address);
  void on_answer(const Header& answer);

  void check_fit(const Transfer& transfer, const Header& message) const;
  void on_passed(const Header& call) const;
  Region on_report(const Header& report);
  void on_farewell();

  bool spend_credit(std::uint64_t bytes);
  void earn_credit(const Header& message);
  void post(Outgoing& frame, Header::Kind kind, const Region& payload = {});
  /// Drops it if its frame is still on the way, or if this rank has said farewell.
  bool post_notice(Outgoing& frame, Header::Kind kind, const Header& about = {}, const Region& payload = {});

  /// Peers are authenticated, but a user's stray write or a damaged stream must not become one here.
  void require_sound(bool holds, std::string_view otherwise) const {
    if (!holds) [[unlikely]]
      fail_garbled(otherwise);
  }
  [[noreturn]] void fail_garbled(std::string_view what) const;
  [[noreturn]] void fail_lost() const;
  [[noreturn]] void fail_left(const Transfer& transfer) const;

  Mailroom& room_;
  Rank rank_;
  Connection connection_;
  std::uint64_t eager_bytes_;  ///< The largest eager message.

  Posted posted_;
  Index<Transfer, &Transfer::branches, &Transfer::token> offered_;
  List<Transfer> pulled_;
  /// For receives with `any_tag`, so without those of collective calls.
  Index<Early, &Early::by_arrival, &Early::arrival_key> early_;
  std::uint64_t offers_ = 0;
  std::uint64_t frames_sent_ = 0;
  std::uint64_t frames_heard_ = 0;

  // What the arriving payload belongs to. With none of these, it belongs to a report.
  Transfer* filling_ = nullptr;
  Early* filling_early_ = nullptr;
  std::string reason_;
  std::optional<Rank> culprit_;

  std::uint64_t credit_;
  std::uint64_t credit_owed_ = 0;
  std::uint64_t peer_credit_ = credit_;  ///< The most that the peer can have left.

  Outgoing credit_frame_;
  Outgoing probe_frame_;
  Outgoing passed_frame_;
  Outgoing inquiry_frame_;
  Outgoing report_frame_;
  Outgoing last_frame_;
  std::optional<Header> probe_;
  bool awaits_report_ = false;
  bool owes_report_ = false;
  bool left_ = false;
  bool said_farewell_ = false;
};

}  // namespace shoal::groups
