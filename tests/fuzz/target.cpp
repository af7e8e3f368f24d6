#include "fuzz/target.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "base/system.hpp"
#include "job/toml.hpp"

namespace shoal::fuzz {
namespace {

bool values_stay_near(const job::TomlValue& value) {
  using enum job::TomlValue::Kind;
  if (value.kind() == text) return stays_near(value.text());
  if (value.kind() != list && value.kind() != table) return true;
  return std::ranges::all_of(value.kind() == list ? value.list() : value.entries(), values_stay_near);
}

}  // namespace

std::string_view Bytes::part() {
  const std::string_view taken = rest.substr(0, rest.find('\f'));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

std::optional<std::string> run(const Target& target, std::string_view input) {
  Bytes bytes{input};
  const auto parser = std::ranges::find(target, bytes.take<char>(), &Parser::tag);
  if (parser == target.end()) return "no parser has this tag";
  try {
    parser->parse(bytes);
  } catch (const Error& error) {
    require(*error.what() != '\0', "a refusal gives a reason");
    return error.what();
  }
  return {};
}

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("it does not hold that " + std::string(property));
}

Copy::Copy(std::string_view bytes, std::size_t padding)
    : bytes_(bytes.size() + padding, '7'), size_(bytes.size()) {
  std::ranges::copy(bytes, bytes_.begin());
}

std::string put_file(const std::string& name, std::string_view bytes) {
  // Some file systems write a truncated file to the disk as it is closed.
  ::unlink(name.c_str());
  const Fd file(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  require(static_cast<bool>(file), "the working folder takes files");
  write_all(file.get(), bytes, "cannot write an input");
  return name;
}

bool stays_near(std::string_view text) {
  // No path then starts with a slash, or goes on after `..`.
  for (auto at = text.find('/'); at != std::string_view::npos; at = text.find('/', at + 1)) {
    if (at == 0 || (text[at - 1] != '*' && (text[at - 1] < 'a' || text[at - 1] > 'z'))) return false;
  }
  return true;
}

bool toml_stays_near(std::string_view text) { return values_stay_near(job::TomlValue::parse(text, "input")); }

}  // namespace shoal::fuzz
