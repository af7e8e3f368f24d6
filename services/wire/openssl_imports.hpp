#pragma once

#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/module.hpp"

/// OpenSSL is loaded with the first call, so that an embedded job and a user's program start without it.
/// These hide its functions of the same names, also from its macros. One that is not listed fails to link.
namespace shoal::wire {

const Library& openssl_library();

#define SHOAL_IMPORT(name) inline constinit const Imported<decltype(::name)> name(openssl_library, #name);
// NOLINTBEGIN(readability-identifier-naming)
// clang-format off
SHOAL_IMPORT(ASN1_INTEGER_get_uint64) SHOAL_IMPORT(ASN1_INTEGER_set_uint64)
SHOAL_IMPORT(ASN1_STRING_get0_data) SHOAL_IMPORT(ASN1_STRING_length) SHOAL_IMPORT(ASN1_TIME_set_string_X509)
SHOAL_IMPORT(BIO_clear_flags) SHOAL_IMPORT(BIO_ctrl) SHOAL_IMPORT(BIO_free) SHOAL_IMPORT(BIO_get_data)
SHOAL_IMPORT(BIO_meth_new) SHOAL_IMPORT(BIO_meth_set_ctrl) SHOAL_IMPORT(BIO_meth_set_read)
SHOAL_IMPORT(BIO_meth_set_write) SHOAL_IMPORT(BIO_new) SHOAL_IMPORT(BIO_new_mem_buf) SHOAL_IMPORT(BIO_s_mem)
SHOAL_IMPORT(BIO_set_data) SHOAL_IMPORT(BIO_set_flags) SHOAL_IMPORT(BIO_set_init)
SHOAL_IMPORT(ERR_clear_error) SHOAL_IMPORT(ERR_peek_last_error) SHOAL_IMPORT(ERR_reason_error_string)
SHOAL_IMPORT(EVP_PKEY_Q_keygen) SHOAL_IMPORT(EVP_PKEY_free) SHOAL_IMPORT(EVP_PKEY_is_a)
SHOAL_IMPORT(OPENSSL_init_crypto) SHOAL_IMPORT(OPENSSL_init_ssl) SHOAL_IMPORT(OSSL_DECODER_CTX_free)
SHOAL_IMPORT(OSSL_DECODER_CTX_new_for_pkey) SHOAL_IMPORT(OSSL_DECODER_from_bio) SHOAL_IMPORT(OSSL_LIB_CTX_new)
SHOAL_IMPORT(OSSL_PROVIDER_add_builtin) SHOAL_IMPORT(OSSL_PROVIDER_get0_provider_ctx)
SHOAL_IMPORT(OSSL_PROVIDER_get_capabilities) SHOAL_IMPORT(OSSL_PROVIDER_load)
SHOAL_IMPORT(OSSL_PROVIDER_query_operation) SHOAL_IMPORT(PEM_read_bio_PUBKEY_ex)
SHOAL_IMPORT(PEM_read_bio_X509) SHOAL_IMPORT(PEM_write_bio_PUBKEY) SHOAL_IMPORT(PEM_write_bio_PrivateKey)
SHOAL_IMPORT(PEM_write_bio_X509) SHOAL_IMPORT(RAND_set_DRBG_type) SHOAL_IMPORT(SSL_CTX_clear_options)
SHOAL_IMPORT(SSL_CTX_ctrl) SHOAL_IMPORT(SSL_CTX_free) SHOAL_IMPORT(SSL_CTX_get_cert_store)
SHOAL_IMPORT(SSL_CTX_new_ex) SHOAL_IMPORT(SSL_CTX_set_alpn_select_cb) SHOAL_IMPORT(SSL_CTX_set_ciphersuites)
SHOAL_IMPORT(SSL_CTX_set_num_tickets) SHOAL_IMPORT(SSL_CTX_set_verify) SHOAL_IMPORT(SSL_CTX_use_cert_and_key)
SHOAL_IMPORT(SSL_do_handshake) SHOAL_IMPORT(SSL_free) SHOAL_IMPORT(SSL_get0_alpn_selected)
SHOAL_IMPORT(SSL_get0_peer_certificate) SHOAL_IMPORT(SSL_get_error) SHOAL_IMPORT(SSL_get_ex_data)
SHOAL_IMPORT(SSL_new) SHOAL_IMPORT(SSL_pending) SHOAL_IMPORT(SSL_read_ex) SHOAL_IMPORT(SSL_set_accept_state)
SHOAL_IMPORT(SSL_set_alpn_protos) SHOAL_IMPORT(SSL_set_bio) SHOAL_IMPORT(SSL_set_connect_state)
SHOAL_IMPORT(SSL_set_ex_data) SHOAL_IMPORT(SSL_set_psk_client_callback)
SHOAL_IMPORT(SSL_set_psk_server_callback) SHOAL_IMPORT(SSL_set_verify) SHOAL_IMPORT(SSL_write)
SHOAL_IMPORT(TLS_method) SHOAL_IMPORT(X509V3_EXT_conf_nid) SHOAL_IMPORT(X509_EXTENSION_free)
SHOAL_IMPORT(X509_NAME_ENTRY_get_data) SHOAL_IMPORT(X509_NAME_add_entry_by_NID)
SHOAL_IMPORT(X509_NAME_get_entry) SHOAL_IMPORT(X509_NAME_get_index_by_NID) SHOAL_IMPORT(X509_STORE_add_cert)
SHOAL_IMPORT(X509_add_ext) SHOAL_IMPORT(X509_check_private_key) SHOAL_IMPORT(X509_free)
SHOAL_IMPORT(X509_get0_pubkey) SHOAL_IMPORT(X509_get0_serialNumber) SHOAL_IMPORT(X509_get_serialNumber)
SHOAL_IMPORT(X509_get_subject_name) SHOAL_IMPORT(X509_getm_notAfter) SHOAL_IMPORT(X509_getm_notBefore)
SHOAL_IMPORT(X509_new_ex) SHOAL_IMPORT(X509_set_issuer_name) SHOAL_IMPORT(X509_set_pubkey)
SHOAL_IMPORT(X509_set_version) SHOAL_IMPORT(X509_sign) SHOAL_IMPORT(X509_verify)
// clang-format on
// NOLINTEND(readability-identifier-naming)
#undef SHOAL_IMPORT

}  // namespace shoal::wire
