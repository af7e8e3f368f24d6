#include "wire/access.hpp"

#include <filesystem>
#include <optional>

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

std::string holder_name(Role role) { return role == Role::admin ? "admin" : "worker"; }

const std::string& access_path(const SchedulerKeys& keys, Role role) {
  return role == Role::admin ? keys.admin_path : keys.enrolment_path;
}

std::uint64_t& serial_for(SchedulerKeys& keys, Role role) {
  return role == Role::admin ? keys.admin_serial : keys.enrolment_serial;
}

/// Nothing if the file is missing, damaged or another cluster's.
std::optional<Access> load_own(const SchedulerKeys& keys, Role role) {
  try {
    auto access = load_access(access_path(keys, role));
    if (access.credentials.authority != keys.authority.certificate() ||
        identity_of(access.credentials).role != role)
      return {};
    return access;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Access load_access(const std::string& path) {
  const auto kind = access_file_kind();
  const auto parts = read_secret_file(kind, path);
  try {
    return {parse_address(parts[0]),
            {.authority = parts[1], .certificate = parts[2], .key = parts[3], .file = path}};
  } catch (const Error& error) {
    fail(Fault::invalid, "{} is damaged: {}", quote(path), error.what());
  }
}

void save_access(const Access& access, const std::string& path) {
  const auto& [authority, certificate, key, file] = access.credentials;
  write_secret_file(access_file_kind(), path, {to_string(access.address), authority, certificate, key});
}

void SchedulerKeys::renew(Role role) {
  const Access access{advertised, authority.issue({role, holder_name(role)})};
  save_access(access, access_path(*this, role));
  serial_for(*this, role) = identity_of(access.credentials).serial;
}

SchedulerKeys open_scheduler_keys(const std::string& folder, const Address& advertised,
                                  const std::optional<std::string>& worker_access_path) {
  SchedulerKeys keys{.authority = open_authority(folder + "/authority.key"),
                     .admin_path = folder + "/admin.access",
                     .enrolment_path = worker_access_path.value_or(folder + "/worker.access"),
                     .advertised = advertised};
  keys.credentials = keys.authority.issue({Role::scheduler, "scheduler"});
  // Scripts wait for admin.access, so it comes last.
  for (const Role role : {Role::enrolment, Role::admin}) {
    const auto access = load_own(keys, role);
    if (!access) {
      keys.renew(role);
      continue;
    }
    if (access->address != advertised)
      save_access({advertised, access->credentials}, access_path(keys, role));
    serial_for(keys, role) = identity_of(access->credentials).serial;
  }
  return keys;
}

}  // namespace shoal::wire
