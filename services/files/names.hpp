#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "files/spec.hpp"

/// What the names of files mean.
namespace shoal::files {

/// Follows from the extension, in either case.
Compression compression_of(std::string_view path);
Compression compression_of(const Output& output);

/// Whether the name ends in the extension, in either case, once that of any compression is taken off.
bool has_inner_extension(std::string_view path, std::string_view extension);

/// A path up to its last slash, and with it. Empty if it has none.
inline std::string_view folder_prefix(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

/// Throws an `invalid` error for `/dev/stdin` and its kin, which name another file in each process.
void reject_descriptor_path(std::string_view path);

inline constexpr std::string_view success_name = "_SUCCESS";

/// Such as `part-00007.gz`. All of an output's parts have as many digits, so they sort in task order.
std::string part_name(std::uint32_t task, std::uint32_t tasks, Compression compression);
bool is_part_name(std::string_view name);

std::string staging_name(std::uint64_t token);
bool is_staging_name(std::string_view name);

}  // namespace shoal::files
