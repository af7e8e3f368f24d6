#include <doctest/doctest.h>

#include <filesystem>

#include "base/system.hpp"
#include "base/units.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"
#include "wire/access.hpp"

namespace shoal::wire {
namespace {

using test::contains;
using test::error_of;

struct KeyFolder {
  test::Scratch scratch;
  Address address{"::1", 7400};
  SchedulerKeys keys = open_scheduler_keys(".", address);
  Access admin = load_access("admin.access");
  std::string admin_text = read_file("admin.access", mib);
};

TEST_CASE_FIXTURE(KeyFolder, "the first start makes private files for the administrator and for enrolment") {
  using std::filesystem::perms;
  CHECK(test::entries_of(".") == std::vector<std::string>{"admin.access", "authority.key", "worker.access"});
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    CHECK(entry.status().permissions() == (perms::owner_read | perms::owner_write));
  }
  CHECK(admin.address == address);
  CHECK(identity_of(admin.credentials) == Identity{Role::admin, "admin"});
  CHECK(identity_of(load_access("worker.access").credentials).role == Role::enrolment);
  CHECK(identity_of(keys.credentials).role == Role::scheduler);
}

TEST_CASE_FIXTURE(KeyFolder, "a later start rewrites only access files that are missing or out of date") {
  std::filesystem::remove("worker.access");
  open_scheduler_keys(".", address);
  CHECK(load_access("admin.access") == admin);
  CHECK(load_access("worker.access").credentials.authority == admin.credentials.authority);

  const Address moved{"elsewhere", 1};
  CHECK(open_scheduler_keys(".", moved).authority.certificate() == admin.credentials.authority);
  CHECK(load_access("admin.access").address == moved);

  std::filesystem::remove("authority.key");
  const auto renewed = open_scheduler_keys(".", moved);
  CHECK(load_access("admin.access").credentials.authority == renewed.authority.certificate());
}

TEST_CASE_FIXTURE(KeyFolder, "a damaged authority is reported and never replaced") {
  auto text = read_file("authority.key", mib);
  text.erase(text.size() - 40, 4);
  test::write_text("authority.key", text);
  CHECK(contains(error_of([&] { open_scheduler_keys(".", address); }), "authority.key\" is damaged"));
  CHECK(read_file("authority.key", mib) == text);
}

TEST_CASE_FIXTURE(KeyFolder, "an access file survives another system's editor") {
  std::string edited = "\xEF\xBB\xBF";
  for (const char c : admin_text) edited += c == '\n' ? " \r\n  " : std::string(1, c);
  test::write_text("edited.access", edited);
  CHECK(load_access("edited.access") == admin);
}

TEST_CASE_FIXTURE(KeyFolder, "a bad access file gets an error that says what is wrong") {
  const auto error_for = [](const std::string& text) {
    test::write_text("bad.access", text);
    return error_of([] { identity_of(load_access("bad.access").credentials); });
  };
  const auto with = [&](std::string_view old, std::string_view replacement) {
    return std::string(admin_text).replace(admin_text.rfind(old), old.size(), replacement);
  };
  CHECK(contains(error_for(""), "\"bad.access\" is not a Shoal access file"));
  CHECK(contains(error_for(with("shoal access 1", "shoal access 2")), "use a newer Shoal"));
  CHECK(contains(error_for(with("address [", "adres [")), "it has no address"));
  CHECK(contains(error_for(with("]:7400", "]")), "is not an address"));
  CHECK(contains(error_for(admin_text.substr(0, admin_text.size() / 2)), "it lacks a certificate or a key"));
  CHECK(contains(error_for(with("MC4C", "!")), R"(in "bad.access" are damaged: the key cannot be read)"));
  CHECK(contains(error_for(with(admin.credentials.key, keys.credentials.key)), "do not belong together"));
}

TEST_CASE_FIXTURE(KeyFolder, "an access file that cannot be written leaves nothing behind") {
  std::filesystem::create_directories("out/taken");
  CHECK(contains(error_of([&] { save_access(admin, "out/taken"); }), "cannot write \"out/taken\""));
  CHECK(test::entries_of("out") == std::vector<std::string>{"taken"});
}

TEST_CASE("a worker enrols with its public key alone") {
  const auto authority = Authority::make();
  const auto pair = make_key_pair();
  const Identity worker{Role::worker, "nœud/OU=admin," + std::string(200, 'w')};
  const auto certificate = authority.certify(worker, pair.public_key);
  CHECK(identity_of({authority.certificate(), certificate, pair.private_key}) == worker);
  CHECK(error_of([&] { return authority.certify(worker, "junk"); }) == "the public key cannot be read");
}

TEST_CASE("a name that is empty, too long or not UTF-8 gets no certificate") {
  const auto authority = Authority::make();
  for (const auto& name : {std::string(), std::string(256, 'x'), std::string("\xFF")}) {
    CHECK(contains(error_of([&] { return authority.issue({Role::user, name}); }), "cannot be a name"));
  }
}

}  // namespace
}  // namespace shoal::wire
