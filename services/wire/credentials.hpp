#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shoal::wire {

enum class Role {
  scheduler,
  admin,
  user,
  enrolment,  ///< May only ask for a `worker` certificate.
  worker,
};

std::string_view to_string(Role role);

/// What a certificate says of its holder.
struct Identity {
  Role role = Role::user;
  std::string name;
  /// Tells a certificate from others of the same holder. One that is issued with 0 gets a random one.
  std::uint64_t serial = 0;

  bool operator==(const Identity& other) const { return role == other.role && name == other.name; }
};

/// All that one end of a link needs, as PEM texts.
struct Credentials {
  std::string authority;  ///< The certificate of the cluster's authority: the only one trusted.
  std::string certificate;
  std::string key;
  std::string file;  ///< Where they were read from, if anywhere. It is only for messages.

  bool operator==(const Credentials& other) const {
    return authority == other.authority && certificate == other.certificate && key == other.key;
  }
};

/// PEM texts. To enrol, a worker sends the public key and keeps the private one.
struct KeyPair {
  std::string public_key;
  std::string private_key;
};

KeyPair make_key_pair();

/// Whom the credentials name. Throws an `invalid` error unless the three parts are whole and belong together.
Identity identity_of(const Credentials& credentials);

/// Signs the certificates of one cluster. A name is 1 to 255 bytes of UTF-8; any other is an `invalid` error.
class Authority {
 public:
  static Authority make();
  static Authority load(const std::string& path);
  /// Writes the file atomically, with mode 0600.
  void save(const std::string& path) const;

  [[nodiscard]] const std::string& certificate() const { return certificate_; }

  /// Makes a key and its certificate.
  [[nodiscard]] Credentials issue(const Identity& identity) const;

  /// The certificate for another's public key. A text that `make_key_pair` cannot have made is an `invalid`
  /// error.
  [[nodiscard]] std::string certify(const Identity& identity, std::string_view public_key) const;

 private:
  Authority(std::string certificate, std::string key);

  std::string certificate_;
  std::string key_;
};

}  // namespace shoal::wire
