#include "base/transcript.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace shoal {

Fd make_transcript() {
  constexpr std::string_view what = "cannot make room for what a process prints";
  Fd file(checked(::memfd_create("shoal-transcript", MFD_CLOEXEC | MFD_ALLOW_SEALING), what));
  checked(::ftruncate(file.get(), max_transcript_bytes), what);
  checked(::fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SEAL), what);
  return file;
}

std::string read_transcript(int transcript) {
  // The printer shares this position, and may have set it to anything.
  std::string bytes(std::clamp<off_t>(::lseek(transcript, 0, SEEK_CUR), 0, max_transcript_bytes), '\0');
  bytes.resize(read_at(transcript, bytes, 0, "cannot read what a process has printed"));
  return bytes;
}

void clear_transcript(int transcript) { ::lseek(transcript, 0, SEEK_SET); }

}  // namespace shoal
