#include "wire/openssl.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

const shoal::Library& shoal::wire::openssl_library() {
  static const Library library(fmt::format("libssl.so.{}", OPENSSL_SHLIB_VERSION), "a cluster needs OpenSSL");
  return library;
}

namespace shoal::wire::openssl {
namespace {

using Bio = Owned<BIO, BIO_free>;

constexpr std::size_t max_name_bytes = 255;

/// Without this, an encrypted key would make OpenSSL prompt on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

template <class Result>
Result read_pem(std::string_view pem, std::string_view what, auto read) {
  const Bio source(required(BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size()))));
  Result result(read(source.get()));
  ERR_clear_error();
  if (!result) fail(Fault::invalid, "{} cannot be read", what);
  return result;
}

std::string write_pem(auto write) {
  const Bio sink(required(BIO_new(BIO_s_mem())));
  required(write(sink.get()));
  char* text = nullptr;
  const auto size = BIO_get_mem_data(sink.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

bool add_to_subject(X509& certificate, int attribute, std::string_view text) {
  return X509_NAME_add_entry_by_NID(X509_get_subject_name(&certificate), attribute, MBSTRING_UTF8,
                                    reinterpret_cast<const unsigned char*>(text.data()),
                                    static_cast<int>(text.size()), -1, 0) == 1;
}

std::string_view find_in_subject(const X509& certificate, int attribute) {
  const auto* subject = X509_get_subject_name(&certificate);
  const int index = X509_NAME_get_index_by_NID(subject, attribute, -1);
  if (index < 0) return {};
  const auto* text = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<std::size_t>(ASN1_STRING_length(text))};
}

}  // namespace

void leave_out_old_names() {
  required(OPENSSL_init_crypto(
      OPENSSL_INIT_NO_ADD_ALL_CIPHERS | OPENSSL_INIT_NO_ADD_ALL_DIGESTS | OPENSSL_INIT_NO_ATEXIT, nullptr));
}

std::string take_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason == nullptr ? "no reason given" : reason;
}

void throw_error() { fail(Fault::failed, "OpenSSL failed: {}", take_error()); }

Key make_key() { return Key(required(EVP_PKEY_Q_keygen(algorithms(), nullptr, "ED25519"))); }

Certificate make_certificate() { return Certificate(required(X509_new_ex(algorithms(), nullptr))); }

Certificate read_certificate(std::string_view pem) {
  return read_pem<Certificate>(pem, "a certificate", [](BIO* source) {
    X509* empty = make_certificate().release();
    X509* certificate = PEM_read_bio_X509(source, &empty, no_password, nullptr);
    // Some failures free it, and leave null.
    if (certificate == nullptr) X509_free(empty);
    return certificate;
  });
}

Key read_public_key(std::string_view pem) {
  auto key = read_pem<Key>(pem, "the public key", [](BIO* source) {
    return PEM_read_bio_PUBKEY_ex(source, nullptr, no_password, nullptr, algorithms(), nullptr);
  });
  if (EVP_PKEY_is_a(key.get(), "ED25519") != 1) fail(Fault::invalid, "the public key is not an Ed25519 key");
  return key;
}

Key read_private_key(std::string_view pem) {
  // PEM_read_bio_PrivateKey would first set up a decoder for each kind of key.
  return read_pem<Key>(pem, "the key", [](BIO* source) {
    EVP_PKEY* key = nullptr;
    const Owned<OSSL_DECODER_CTX, OSSL_DECODER_CTX_free> decoder(required(OSSL_DECODER_CTX_new_for_pkey(
        &key, "PEM", "PrivateKeyInfo", "ED25519", EVP_PKEY_KEYPAIR, algorithms(), nullptr)));
    OSSL_DECODER_from_bio(decoder.get(), source);
    return key;
  });
}

std::string certificate_text(const X509& certificate) {
  return write_pem([&](BIO* sink) { return PEM_write_bio_X509(sink, &certificate); });
}

std::string public_key_text(const EVP_PKEY& key) {
  return write_pem([&](BIO* sink) { return PEM_write_bio_PUBKEY(sink, &key); });
}

std::string private_key_text(const EVP_PKEY& key) {
  return write_pem(
      [&](BIO* sink) { return PEM_write_bio_PrivateKey(sink, &key, nullptr, nullptr, 0, nullptr, nullptr); });
}

Holder::Holder(const Credentials& credentials) try
    : authority(read_certificate(credentials.authority)),
      certificate(read_certificate(credentials.certificate)),
      key(read_private_key(credentials.key)) {
  const auto named = read_identity(*certificate);
  const bool belong = named && X509_check_private_key(certificate.get(), key.get()) == 1 &&
                      X509_verify(certificate.get(), X509_get0_pubkey(authority.get())) == 1;
  ERR_clear_error();
  if (!belong) fail(Fault::invalid, "the key and the certificates do not belong together");
  identity = *named;
} catch (const Error& error) {
  fail(error.fault(), "the credentials{} are damaged: {}; ask the administrator for a new access file",
       credentials.file.empty() ? "" : " in " + quote(credentials.file), error.what());
}

void set_identity(X509& certificate, const Identity& identity) {
  if (identity.serial != 0)
    required(ASN1_INTEGER_set_uint64(X509_get_serialNumber(&certificate), identity.serial));
  if (!add_to_subject(certificate, NID_organizationalUnitName, to_string(identity.role))) throw_error();
  if (identity.name.size() > max_name_bytes || !add_to_subject(certificate, NID_name, identity.name)) {
    ERR_clear_error();
    fail(Fault::invalid, "{} cannot be a name; use 1 to {} bytes of UTF-8", quote(identity.name),
         max_name_bytes);
  }
}

std::optional<Identity> read_identity(const X509& certificate) {
  const auto unit = find_in_subject(certificate, NID_organizationalUnitName);
  std::uint64_t serial = 0;
  if (ASN1_INTEGER_get_uint64(&serial, X509_get0_serialNumber(&certificate)) != 1) return {};
  for (const auto role : {Role::scheduler, Role::admin, Role::user, Role::enrolment, Role::worker}) {
    if (unit == to_string(role))
      return Identity{role, std::string(find_in_subject(certificate, NID_name)), serial};
  }
  return {};
}

}  // namespace shoal::wire::openssl
