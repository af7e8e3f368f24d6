#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>

#include "files/spec.hpp"
#include "shoal/format.hpp"

/// The built-in formats, and the choice of one for a file.
namespace shoal::files {

/// Rows whose fields `delimiter` parts, unless the options or, if `guess_delimiter`, the file say otherwise.
std::unique_ptr<Format> make_delimited(const Options& options, char delimiter, bool guess_delimiter);
std::unique_ptr<Format> make_json_lines();
std::unique_ptr<Format> make_npy();

/// Throws an `invalid` error if there is an option besides these.
void allow_options(const Options& options, std::initializer_list<std::string_view> known);

using NamedFormat = FormatRegistry::value_type;

/// An unknown name is an `invalid` error that suggests the nearest.
const NamedFormat& find_format(std::string_view name, const FormatRegistry& formats);

/// The format that a name's extension stands for, before that of any compression; or null.
const NamedFormat* format_by_extension(std::string_view path, const FormatRegistry& formats);

/// The format of one of an input's files. Throws an `invalid` error if it would be misread.
const NamedFormat& choose_format(const Input& input, std::string_view path, const FormatRegistry& formats);

/// Whether the input is elements of views, and not decoded.
inline bool is_viewed(const Input& input, const FormatDefinition& format) {
  return !input.views.empty() || format.kind == FormatDefinition::Kind::array;
}

}  // namespace shoal::files
