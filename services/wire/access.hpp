#pragma once

#include <optional>
#include <string>

#include "wire/address.hpp"
#include "wire/credentials.hpp"

namespace shoal::wire {

/// The content of an access file: where the scheduler is, and who the caller is.
struct Access {
  Address address;
  Credentials credentials;

  bool operator==(const Access&) const = default;
};

/// Throws an `invalid` error that names the file. Keys are checked only when they are used.
Access load_access(const std::string& path);

/// Writes the file atomically, with mode 0600.
void save_access(const Access& access, const std::string& path);

/// The cluster's authority, and the scheduler's two access files. Only the certificates that
/// those hold now are valid for their roles.
struct SchedulerKeys {
  Authority authority;
  Credentials credentials;  ///< With the role `scheduler`.
  std::string admin_path;
  std::string enrolment_path;
  Address advertised;
  std::uint64_t admin_serial = 0;
  std::uint64_t enrolment_serial = 0;

  /// Writes `admin.access` or, for `enrolment`, `worker.access` anew.
  void renew(Role role);
};

/// Opens the cluster's keys in an existing folder, or makes them. Writes `admin.access` and `worker.access`
/// there, unless they are present and name the advertised address. The caller holds the folder's lock.
SchedulerKeys open_scheduler_keys(const std::string& folder, const Address& advertised,
                                  const std::optional<std::string>& worker_access_path = {});

}  // namespace shoal::wire
