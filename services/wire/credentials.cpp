#include "wire/credentials.hpp"

#include <array>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "wire/openssl.hpp"
#include "wire/secret_file.hpp"

namespace shoal::wire {
namespace {

using openssl::required;

SecretKind authority_file_kind() {
  return {.name = "authority",
          .blocks = 2,
          .remedy = "restore it, or remove it to make new keys, which ends every access file"};
}

void add_extension(X509& certificate, int kind, const char* value) {
  const openssl::Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      required(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value)));
  required(X509_add_ext(&certificate, extension.get(), -1));
}

/// Certificates hold for all time, so no clock matters and no cluster stops on a date. Access ends when the
/// scheduler revokes it. The end is RFC 5280's value for "no expiry".
openssl::Certificate draft_certificate(EVP_PKEY& key) {
  auto certificate = openssl::make_certificate();
  required(X509_set_version(certificate.get(), X509_VERSION_3));
  required(ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate.get()), random_u64()));
  required(ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate.get()), "19700101000000Z"));
  required(ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate.get()), "99991231235959Z"));
  required(X509_set_pubkey(certificate.get(), &key));
  return certificate;
}

std::string sign_certificate(X509& certificate, const X509& issuer, EVP_PKEY& issuer_key) {
  required(X509_set_issuer_name(&certificate, X509_get_subject_name(&issuer)));
  required(X509_sign(&certificate, &issuer_key, nullptr));
  return openssl::certificate_text(certificate);
}

}  // namespace

std::string_view to_string(Role role) {
  constexpr std::array<std::string_view, 5> names{"scheduler", "admin", "user", "enrolment", "worker"};
  return names.at(static_cast<std::size_t>(role));
}

KeyPair make_key_pair() {
  const auto key = openssl::make_key();
  return {openssl::public_key_text(*key), openssl::private_key_text(*key)};
}

Identity identity_of(const Credentials& credentials) { return openssl::Holder(credentials).identity; }

Authority::Authority(std::string certificate, std::string key)
    : certificate_(std::move(certificate)), key_(std::move(key)) {}

Authority Authority::make() {
  const auto key = openssl::make_key();
  const auto certificate = draft_certificate(*key);
  const auto name = fmt::format("Shoal cluster {:016x}", random_u64());
  required(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate.get()), NID_commonName, MBSTRING_UTF8,
                                      reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0));
  add_extension(*certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(*certificate, NID_key_usage, "critical,keyCertSign");
  return {sign_certificate(*certificate, *certificate, *key), openssl::private_key_text(*key)};
}

Authority Authority::load(const std::string& path) {
  const auto kind = authority_file_kind();
  const auto parts = read_secret_file(kind, path);
  openssl::algorithms();  // If that fails, the file is not to blame.
  try {
    const auto certificate = openssl::read_certificate(parts[0]);
    required(X509_verify(certificate.get(), openssl::read_private_key(parts[1]).get()));
  } catch (const Error& error) {
    fail(Fault::invalid, "{} is damaged: {}; {}", quote(path), error.what(), kind.remedy);
  }
  return {parts[0], parts[1]};
}

void Authority::save(const std::string& path) const {
  write_secret_file(authority_file_kind(), path, {certificate_, key_});
}

Credentials Authority::issue(const Identity& identity) const {
  auto pair = make_key_pair();
  return {certificate_, certify(identity, pair.public_key), std::move(pair.private_key)};
}

std::string Authority::certify(const Identity& identity, std::string_view public_key) const {
  const auto certificate = draft_certificate(*openssl::read_public_key(public_key));
  openssl::set_identity(*certificate, identity);
  add_extension(*certificate, NID_basic_constraints, "critical,CA:FALSE");
  add_extension(*certificate, NID_key_usage, "critical,digitalSignature");
  return sign_certificate(*certificate, *openssl::read_certificate(certificate_),
                          *openssl::read_private_key(key_));
}

}  // namespace shoal::wire
