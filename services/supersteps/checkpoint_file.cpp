#include "supersteps/checkpoint_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <memory>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "records/lanes.hpp"

namespace shoal::supersteps {
namespace {

constexpr std::string_view checkpoint_magic = "SHOALCKP";
constexpr std::size_t checkpoint_header_bytes = 16;
constexpr std::size_t word_bytes = 8;

template <class Number>
void append_number(std::string& to, Number number) {
  to.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

void CheckpointFile::write(const std::string& path, std::span<const std::string_view> parts) {
  const auto what = "cannot write the checkpoint " + quote(path);
  const Fd file(checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), what));
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset(hash.get());
  const auto put = [&](std::string_view bytes) {
    XXH3_64bits_update(hash.get(), bytes.data(), bytes.size());
    write_all(file.get(), bytes, what);
  };

  std::string header(checkpoint_magic);
  append_number(header, version);
  append_number(header, static_cast<std::uint32_t>(parts.size()));
  for (const auto part : parts) append_number(header, std::uint64_t{part.size()});
  put(header);
  for (const auto part : parts) put(part);
  std::string checksum;
  append_number(checksum, XXH3_64bits_digest(hash.get()));
  write_all(file.get(), checksum, what);
  checked(::fsync(file.get()), what);
}

std::optional<CheckpointFile> CheckpointFile::read(const std::string& path) {
  const auto what = "cannot read the checkpoint " + quote(path);
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  struct stat status{};
  checked(::fstat(checked(file.get(), what), &status), what);

  CheckpointFile read;
  read.bytes_.reserve(static_cast<std::size_t>(status.st_size));
  const char* const start = read.bytes_.data();
  std::string_view rest(
      start, read_at(file.get(), {read.bytes_.data(), static_cast<std::size_t>(status.st_size)}, 0, what));
  if (rest.size() < checkpoint_header_bytes + word_bytes || !rest.starts_with(checkpoint_magic)) return {};
  rest.remove_suffix(word_bytes);
  if (stable_hash(rest, 0) != records::load<std::uint64_t>(start + rest.size())) return {};
  if (const auto found = records::load<std::uint32_t>(start + 8); found != version) {
    fail(Fault::failed, "{}: it has version {}, and this release reads {}; upgrade Shoal, or delete it", what,
         found, version);
  }

  const std::size_t count = records::load<std::uint32_t>(start + 12);
  if (count * word_bytes > rest.size() - checkpoint_header_bytes) return {};
  rest.remove_prefix(checkpoint_header_bytes + count * word_bytes);
  for (std::size_t i = 0; i < count; ++i) {
    const auto size = records::load<std::uint64_t>(start + checkpoint_header_bytes + i * word_bytes);
    if (size > rest.size()) return {};
    read.parts_.push_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  return read;
}

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace shoal::supersteps
