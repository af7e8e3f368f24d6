// OpenSSL sets up every algorithm of a kind when the first is asked for, and goes through all of them for
// each certificate. That slows every short command. So Shoal's context has a provider, as
// provider-base(7) describes one, which passes on only a few algorithms of the default provider. That one
// lies in a context of its own, from which those algorithms take what they need in turn, such as random
// bytes.

#include <openssl/core_dispatch.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "wire/openssl.hpp"

namespace shoal::wire::openssl {
namespace {

/// By the first of each one's names. SHA-1 only tells certificates apart in memory. TLS offers Ed25519 only
/// if it finds ECDSA, for which there is no kind of key here. The last came with OpenSSL 3.5.
constexpr std::array<std::string_view, 13> used_algorithms{
    "AES-128-GCM", "DER",  "ECDSA",    "ED25519",   "HASH-DRBG", "HKDF",          "HMAC",
    "SEED-SRC",    "SHA1", "SHA2-256", "TLS13-KDF", "X25519",    "X25519MLKEM768"};

OSSL_PROVIDER* default_provider = nullptr;
/// By kind of operation. Each list ends with an empty entry.
std::array<std::vector<OSSL_ALGORITHM>, OSSL_OP__HIGHEST + 1> offers;

void choose_offers() {
  for (int operation = 0; auto& offer : offers) {
    int no_cache = 0;
    const auto* each = OSSL_PROVIDER_query_operation(default_provider, operation++, &no_cache);
    for (; each != nullptr && each->algorithm_names != nullptr; ++each) {
      const std::string_view names = each->algorithm_names;
      if (std::ranges::count(used_algorithms, names.substr(0, names.find(':'))) != 0) offer.push_back(*each);
    }
    offer.emplace_back();
  }
}

const OSSL_ALGORITHM* give_offer(void* /*provider*/, int operation, int* no_cache) {
  *no_cache = 0;
  return std::cmp_less(operation, offers.size()) ? offers.at(operation).data() : nullptr;
}

int give_capabilities(void* /*provider*/, const char* capability, OSSL_CALLBACK* take, void* argument) {
  return OSSL_PROVIDER_get_capabilities(default_provider, capability, take, argument);
}

int start_provider(const OSSL_CORE_HANDLE* /*core*/, const OSSL_DISPATCH* /*in*/, const OSSL_DISPATCH** out,
                   void** provider) {
  static const std::array<OSSL_DISPATCH, 3> functions{
      {{OSSL_FUNC_PROVIDER_QUERY_OPERATION, reinterpret_cast<void (*)()>(give_offer)},
       {OSSL_FUNC_PROVIDER_GET_CAPABILITIES, reinterpret_cast<void (*)()>(give_capabilities)}}};
  *out = functions.data();
  *provider = OSSL_PROVIDER_get0_provider_ctx(default_provider);
  return 1;
}

OSSL_LIB_CTX* make_empty_context() {
  auto* context = required(OSSL_LIB_CTX_new());
  // The usual generator would set up all ciphers.
  required(RAND_set_DRBG_type(context, "HASH-DRBG", nullptr, nullptr, "SHA2-256"));
  return context;
}

}  // namespace

OSSL_LIB_CTX* algorithms() {
  static OSSL_LIB_CTX* const shoals = [] {
    // Cleaning up at exit would race with threads that still hold streams.
    required(OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr));
    default_provider = required(OSSL_PROVIDER_load(make_empty_context(), "default"));
    choose_offers();
    auto* context = make_empty_context();
    required(OSSL_PROVIDER_add_builtin(context, "shoal", start_provider));
    required(OSSL_PROVIDER_load(context, "shoal"));
    return context;
  }();
  return shoals;
}

}  // namespace shoal::wire::openssl
