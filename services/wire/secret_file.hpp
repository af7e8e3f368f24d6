#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The text files that hold keys: a line `shoal KIND VERSION`, lines `NAME VALUE`, and then PEM blocks.
namespace shoal::wire {

struct SecretKind {
  std::string_view name;
  std::vector<std::string_view> fields;
  std::size_t blocks = 0;
  std::string_view remedy;  ///< For a damaged file.
};

/// Returns the values of the kind's fields and then its PEM blocks. Line ends, indentation and a byte-order
/// mark make no difference. Throws an `invalid` error that names the file.
std::vector<std::string> read_secret_file(const SecretKind& kind, const std::string& path);

/// Takes what `read_secret_file` returns. The file appears whole, synced, and with mode 0600 from the start.
void write_secret_file(const SecretKind& kind, const std::string& path,
                       const std::vector<std::string>& parts);

}  // namespace shoal::wire
