#include "actors/registrar.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "protocol/control_codec.hpp"

namespace shoal::actors {
namespace {

constexpr std::string_view administrator = "admin";
constexpr std::size_t max_users = 100'000;
constexpr std::size_t max_user_name_bytes = 64;

void require_plain_name(std::string_view name, std::string_view what) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._-@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!name.empty() && name.size() <= max_user_name_bytes && std::ranges::all_of(name, is_plain)) return;
  fail(Fault::invalid, "{} cannot be {}; use 1 to {} letters, digits and any of . _ - @", quote(name), what,
       max_user_name_bytes);
}

Frame encode_certificate(const blocks::Arenas& arenas, const std::string& certificate) {
  return Frame::encode(arenas, certificate.size(),
                       [&](msg::Message::Builder out) { out.setCertificate(certificate); });
}

}  // namespace

Registrar::Registrar(const blocks::Arenas& arenas, Archive& archive, Setup setup,
                     std::function<void()> on_change)
    : arenas_(arenas), archive_(archive), on_change_(std::move(on_change)), keys_(std::move(setup.keys)) {
  for (auto& user : setup.users) users_[user.name] = user;
  if (keys_)
    trust_ = {static_cast<std::uint32_t>(keys_->enrolment_serial),
              {setup.spared_workers.begin(), setup.spared_workers.end()}};
}

void Registrar::require_valid(const wire::Identity& peer) const {
  using wire::Role;
  if (!keys_) return;
  if (peer.role == Role::worker) {
    if (trust_.admits(peer.serial)) return;
    fail(Fault::unreachable,
         "this worker's certificate has been revoked; start it again with the scheduler's present "
         "worker.access");
  }
  const auto user = users_.find(peer.name);
  if ((peer.role == Role::admin && peer.serial == keys_->admin_serial) ||
      (peer.role == Role::enrolment && peer.serial == keys_->enrolment_serial) ||
      (peer.role == Role::user && user != users_.end() && peer.serial == user->second.serial)) {
    return;
  }
  fail(Fault::unreachable,
       "the access file of {} has been revoked or replaced; ask the administrator for a new one",
       quote(peer.name));
}

std::string Registrar::account_of(const std::string& user) const {
  if (user == administrator) return {};
  const auto found = users_.find(user);
  if (found == users_.end()) fail(Fault::unreachable, "the user {} has been revoked", quote(user));
  if (found->second.account.empty()) {
    fail(Fault::unreachable,
         "the user {} has no Unix account to run tasks under; the administrator gives one with `shoal user "
         "renew {} --unix-user ACCOUNT`",
         quote(user), user);
  }
  return found->second.account;
}

Frame Registrar::enrol(msg::Enrol::Reader request) const {
  const wire::Identity worker{wire::Role::worker, request.getName(), trust_.serial_from(random_u64())};
  return encode_certificate(arenas_, keys_->authority.certify(worker, view(request.getPublicKey())));
}

void Registrar::spare_only(const LinkPtr& client, std::vector<std::uint64_t> serials) {
  trust_.spared = {serials.begin(), serials.end()};
  archive_.add(store::SpareWorkers{std::move(serials)});
  // In this order, a crash in between shuts nobody out.
  archive_.soon([this, client] { renew_file(client, wire::Role::enrolment); });
}

void Registrar::renew_file(const LinkPtr& client, wire::Role role) {
  try {
    keys_->renew(role);
  } catch (const Error& error) {
    return client->send(blocks::failure_frame(arenas_, error));
  }
  trust_.generation = static_cast<std::uint32_t>(keys_->enrolment_serial);
  log::info("the access file for the role {} is replaced", to_string(role));
  client->send(protocol::simple(arenas_, &msg::Message::Builder::setDone));
  on_change_();
}

bool Registrar::on_request(const LinkPtr& client, const Frame& request) {
  if (request->isAddUser()) {
    add(client, request->getAddUser());
  } else if (request->isRenewUser()) {
    renew(client, request->getRenewUser());
  } else if (request->isRevokeUser()) {
    revoke(client, request->getRevokeUser());
  } else if (request->isListUsers()) {
    client->send(encode_users());
  } else {
    return false;
  }
  return true;
}

void Registrar::add(const LinkPtr& client, msg::User::Reader user) {
  const std::string name = user.getName();
  require_plain_name(name, "a user's name");
  if (name == administrator || users_.contains(name)) {
    fail(Fault::invalid, "there is a user {} already; `shoal user renew` gives a new access file",
         quote(name));
  }
  if (users_.size() == max_users)
    fail(Fault::invalid, "the cluster has {} users, which is its limit", max_users);
  certify(client, {name, user.getAccount()}, view(user.getPublicKey()));
}

void Registrar::renew(const LinkPtr& client, msg::User::Reader user) {
  if (view(user.getName()) == administrator) return renew_file(client, wire::Role::admin);
  store::User renewed = find(user.getName());
  if (user.getAccount().size() != 0) renewed.account = user.getAccount();
  certify(client, std::move(renewed), view(user.getPublicKey()));
}

void Registrar::certify(const LinkPtr& client, store::User user, std::string_view public_key) {
  if (!user.account.empty()) require_plain_name(user.account, "a Unix account");
  if (user.account == "root")
    fail(Fault::invalid, "only the administrator's tasks may run as root; name another account");
  user.serial = random_u64() | 1;
  const auto answer = encode_certificate(
      arenas_, keys_->authority.certify({wire::Role::user, user.name, user.serial}, public_key));
  log::info("user {} has a new access file", quote(user.name));
  users_[user.name] = user;
  archive_.add(std::move(user));
  archive_.soon([client, answer] { client->send(answer); });
  on_change_();
}

void Registrar::revoke(const LinkPtr& client, const std::string& name) {
  if (name == administrator)
    fail(Fault::invalid,
         "the administrator cannot be revoked; `shoal user renew admin` replaces admin.access");
  archive_.add(store::RemoveUser{find(name).name});
  users_.erase(name);
  log::info("user {} is revoked", quote(name));
  archive_.soon([this, client] { client->send(protocol::simple(arenas_, &msg::Message::Builder::setDone)); });
  on_change_();
}

const store::User& Registrar::find(const std::string& name) const {
  if (const auto found = users_.find(name); found != users_.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(users_.size());
  for (const auto& [other, user] : users_) known.push_back(other);
  fail(Fault::invalid, "there is no user {}{}", quote(name), suggest(name, known));
}

Frame Registrar::encode_users() const {
  return Frame::encode(arenas_, users_.size() * (48 + 2 * max_user_name_bytes),
                       [&](msg::Message::Builder out) {
                         auto list = out.initUsers(users_.size());
                         for (unsigned i = 0; const auto& [name, user] : users_) {
                           list[i].setName(name);
                           list[i++].setAccount(user.account);
                         }
                       });
}

}  // namespace shoal::actors
