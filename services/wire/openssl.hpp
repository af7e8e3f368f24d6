#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "wire/credentials.hpp"
#include "wire/openssl_imports.hpp"

/// What certificates and TLS share of OpenSSL. Only this folder's sources include it.
namespace shoal::wire::openssl {

template <auto& Release>
struct Releaser {
  void operator()(auto* object) const { Release(object); }
};

template <class Object, auto& Release>
using Owned = std::unique_ptr<Object, Releaser<Release>>;

using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

/// The few that Shoal uses, whatever the machine's configuration file says: its links speak only to Shoal.
OSSL_LIB_CTX* algorithms();
/// Makes those quicker to set up, if it comes first. A user's program may need these names.
void leave_out_old_names();

/// The reason for this thread's latest failure. Empties the thread's queue of errors.
std::string take_error();

[[noreturn]] void throw_error();

/// Passes on a pointer or a status, or throws if it shows a failure.
template <class Result>
Result required(Result result) {
  if constexpr (std::is_pointer_v<Result>) {
    if (result == nullptr) throw_error();
  } else if (result <= 0) {
    throw_error();
  }
  return result;
}

Key make_key();
Certificate make_certificate();

// Each of these throws an `invalid` error if the text is damaged.
Certificate read_certificate(std::string_view pem);
Key read_public_key(std::string_view pem);
Key read_private_key(std::string_view pem);

std::string certificate_text(const X509& certificate);
std::string public_key_text(const EVP_PKEY& key);
std::string private_key_text(const EVP_PKEY& key);

/// Credentials that have been read, and found to belong together.
struct Holder {
  explicit Holder(const Credentials& credentials);

  Certificate authority;
  Certificate certificate;
  Key key;
  Identity identity;
};

/// A certificate's subject holds the role as its unit, and the name as its `name`, which unlike a common name
/// may be longer than 64 characters.
void set_identity(X509& certificate, const Identity& identity);
std::optional<Identity> read_identity(const X509& certificate);

}  // namespace shoal::wire::openssl
