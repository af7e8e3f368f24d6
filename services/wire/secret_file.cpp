#include "wire/secret_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal::wire {
namespace {

constexpr std::string_view secret_format_version = "1";

/// The lines that are not blank, trimmed.
std::vector<std::string> significant_lines(std::string text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream >> std::ws, line);) {
    lines.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  return lines;
}

void replace_privately(const std::string& path, std::string_view text) {
  const auto what = "cannot write " + quote(path);
  auto temporary = path + ".XXXXXX";
  const Fd file(checked(::mkostemp(temporary.data(), O_CLOEXEC), what, Fault::invalid));
  try {
    write_all(file.get(), text, what);
    checked(::fsync(file.get()), what);
    checked(::rename(temporary.c_str(), path.c_str()), what, Fault::invalid);
  } catch (const Error&) {
    ::unlink(temporary.c_str());
    throw;
  }
  const auto parent = std::filesystem::absolute(path).parent_path();
  const Fd folder(checked(::open(parent.c_str(), O_RDONLY | O_CLOEXEC), what));
  checked(::fsync(folder.get()), what);
}

}  // namespace

std::vector<std::string> read_secret_file(const SecretKind& kind, const std::string& path) {
  const auto lines = significant_lines(read_file(path, 64 * kib));
  const auto title = fmt::format("shoal {} ", kind.name);
  if (lines.empty() || !lines.front().starts_with(title)) {
    fail(Fault::invalid, "{} is not a Shoal {} file; {}", quote(path), kind.name, kind.remedy);
  }
  if (const auto version = lines.front().substr(title.size()); version != secret_format_version) {
    fail(Fault::invalid, "{} has the format {}, and this program reads {}; use a newer Shoal", quote(path),
         quote(version), secret_format_version);
  }
  const auto damaged = [&](std::string_view why) {
    fail(Fault::invalid, "{} is damaged: {}; {}", quote(path), why, kind.remedy);
  };

  std::vector<std::string> parts;
  auto line = lines.begin() + 1;
  for (const auto field : kind.fields) {
    const auto prefix = fmt::format("{} ", field);
    if (line == lines.end() || !line->starts_with(prefix)) damaged(fmt::format("it has no {}", field));
    parts.push_back(line++->substr(prefix.size()));
  }
  for (std::string block; line != lines.end(); ++line) {
    block += *line + '\n';
    if (line->starts_with("-----END ")) parts.push_back(std::exchange(block, {}));
  }
  if (parts.size() != kind.fields.size() + kind.blocks) damaged("it lacks a certificate or a key");
  return parts;
}

void write_secret_file(const SecretKind& kind, const std::string& path,
                       const std::vector<std::string>& parts) {
  auto text = fmt::format("shoal {} {}\n", kind.name, secret_format_version);
  auto part = parts.begin();
  for (const auto field : kind.fields) text += fmt::format("{} {}\n", field, *part++);
  while (part != parts.end()) text += '\n' + *part++;
  replace_privately(path, text);
}

}  // namespace shoal::wire
