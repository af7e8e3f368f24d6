#include "wire/access.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "wire/secret_file.hpp"

namespace shoal::wire {
namespace {

SecretKind access_file_kind() {
  return {
      .name = "access", .fields = {"address"}, .blocks = 3, .remedy = "ask the administrator for a new one"};
}

Authority open_authority(const std::string& path) {
  if (std::filesystem::exists(path)) return Authority::load(path);
  auto authority = Authority::make();
  authority.save(path);
  return authority;
}

bool is_current(const std::string& path, const Address& advertised, const Authority& authority) {
  try {
    const auto access = load_access(path);
    return access.address == advertised && access.credentials.authority == authority.certificate();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Access load_access(const std::string& path) {
  const auto kind = access_file_kind();
  const auto parts = read_secret_file(kind, path);
  try {
    return {parse_address(parts[0]), {.authority = parts[1], .certificate = parts[2], .key = parts[3]}};
  } catch (const Error& error) {
    fail(Fault::invalid, "{} is damaged: {}", quote(path), error.what());
  }
}

void save_access(const Access& access, const std::string& path) {
  const auto& [authority, certificate, key] = access.credentials;
  write_secret_file(access_file_kind(), path, {to_string(access.address), authority, certificate, key});
}

SchedulerKeys open_scheduler_keys(const std::string& folder, const Address& advertised) {
  auto authority = open_authority(folder + "/authority.key");
  const auto provide = [&](const std::string& name, Role role) {
    const auto path = fmt::format("{}/{}.access", folder, name);
    if (!is_current(path, advertised, authority))
      save_access({advertised, authority.issue({role, name})}, path);
  };
  // Scripts wait for admin.access, so it comes last.
  provide("worker", Role::enrolment);
  provide("admin", Role::admin);
  auto credentials = authority.issue({Role::scheduler, "scheduler"});
  return {std::move(authority), std::move(credentials)};
}

}  // namespace shoal::wire
