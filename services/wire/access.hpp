#pragma once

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

struct SchedulerKeys {
  Authority authority;
  Credentials credentials;  ///< With the role `scheduler`.
};

/// Opens the cluster's keys in an existing folder, or makes them. Writes `admin.access` and `worker.access`
/// there, unless they are present and name the advertised address. The caller holds the folder's lock.
SchedulerKeys open_scheduler_keys(const std::string& folder, const Address& advertised);

}  // namespace shoal::wire
