#include "files/names.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::files {
namespace {

using Names = std::array<std::string_view, 3>;

// In the order of the enumeration.
constexpr Names compression_names{"none", "gzip", "zstd"};
constexpr Names compression_extensions{"", ".gz", ".zst"};

constexpr std::string_view part_prefix = "part-";
constexpr std::string_view staging_prefix = ".shoal-staging-";

bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() > extension.size() &&
         ::strncasecmp(&path[path.size() - extension.size()], extension.data(), extension.size()) == 0;
}

std::string_view extension_of(Compression compression) {
  return compression_extensions.at(static_cast<std::size_t>(compression));
}

std::string_view without_compression(std::string_view path) {
  return path.substr(0, path.size() - extension_of(compression_of(path)).size());
}

}  // namespace

Compression parse_compression(std::string_view name) {
  const auto* found = std::ranges::find(compression_names, name);
  if (found == compression_names.end()) {
    fail(Fault::invalid, "{} is not a compression that Shoal knows{}", quote(name),
         suggest(name, std::vector<std::string>(compression_names.begin(), compression_names.end())));
  }
  return static_cast<Compression>(found - compression_names.begin());
}

std::string_view name_of(Compression compression) {
  return compression_names.at(static_cast<std::size_t>(compression));
}

Compression compression_of(std::string_view path) {
  for (const auto compression : {Compression::gzip, Compression::zstd}) {
    if (has_extension(path, extension_of(compression))) return compression;
  }
  return Compression::none;
}

Compression compression_of(const Output& output) {
  return output.compression.value_or(output.kind == Output::Kind::file ? compression_of(output.path)
                                                                       : Compression::none);
}

bool has_inner_extension(std::string_view path, std::string_view extension) {
  return has_extension(without_compression(path), extension);
}

void reject_descriptor_path(std::string_view path) {
  if (path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr" ||
      path.starts_with("/dev/fd/") || path.starts_with("/proc/self/")) {
    fail(Fault::invalid, "{} belongs to one process, and tasks run in others; name a regular file instead",
         quote(path));
  }
}

std::string part_name(std::uint32_t task, std::uint32_t tasks, Compression compression) {
  const auto digits = std::max<std::size_t>(5, fmt::formatted_size("{}", tasks - 1));
  return fmt::format("{}{:0{}}{}", part_prefix, task, digits, extension_of(compression));
}

bool is_part_name(std::string_view name) {
  const auto stem = without_compression(name);
  return stem.starts_with(part_prefix) && stem.size() >= part_prefix.size() + 5 &&
         stem.find_first_not_of("0123456789", part_prefix.size()) == std::string_view::npos;
}

std::string staging_name(std::uint64_t token) { return fmt::format("{}{:016x}", staging_prefix, token); }

bool is_staging_name(std::string_view name) { return name.starts_with(staging_prefix); }

}  // namespace shoal::files
