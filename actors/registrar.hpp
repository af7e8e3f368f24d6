#pragma once

#include <map>

#include "actors/archive.hpp"
#include "wire/access.hpp"
#include "wire/trust.hpp"

namespace shoal::actors {

/// The part of the scheduler's actor that knows who may come in: it issues certificates, and ends them.
class Registrar {
 public:
  /// An embedded scheduler has none of these, and lets its own process in.
  struct Setup {
    std::optional<wire::SchedulerKeys> keys;
    std::vector<store::User> users;
    std::vector<std::uint64_t> spared_workers;
  };

  /// `on_change` is called when some certificates have ended.
  Registrar(const blocks::Arenas& arenas, Archive& archive, Setup setup, std::function<void()> on_change);

  /// Throws an `unreachable` error for a certificate that has been revoked or replaced.
  void require_valid(const wire::Identity& peer) const;
  /// The account of a user's tasks; empty for the administrator. Throws an `unreachable` error if there is
  /// none.
  [[nodiscard]] std::string account_of(const std::string& user) const;
  [[nodiscard]] const wire::Trust& trust() const { return trust_; }

  [[nodiscard]] Frame enrol(msg::Enrol::Reader request) const;
  /// Replaces `worker.access`, and ends the certificates of all workers but these.
  void spare_only(const LinkPtr& client, std::vector<std::uint64_t> serials);

  /// Returns false for a request that is not about users. Throws to refuse one.
  bool on_request(const LinkPtr& client, const Frame& request);

 private:
  void add(const LinkPtr& client, msg::User::Reader user);
  void renew(const LinkPtr& client, msg::User::Reader user);
  void revoke(const LinkPtr& client, const std::string& name);
  void certify(const LinkPtr& client, store::User user, std::string_view public_key);
  void renew_file(const LinkPtr& client, wire::Role role);
  [[nodiscard]] const store::User& find(const std::string& name) const;
  [[nodiscard]] Frame encode_users() const;

  const blocks::Arenas& arenas_;
  Archive& archive_;
  std::function<void()> on_change_;
  std::optional<wire::SchedulerKeys> keys_;
  std::map<std::string, store::User> users_;
  wire::Trust trust_;
};

}  // namespace shoal::actors
