#include "executor/scratch_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "executor/executor.hpp"

namespace shoal::executor {

int ScratchFiles::open() {
  drop_closed();
  Fd held = open_unnamed_file(scratch_folder_fd);
  const int given = checked(::fcntl(held.get(), F_DUPFD_CLOEXEC, 0), "cannot make a scratch file");
  files_.push_back({std::move(held), given});
  return given;
}

std::uint64_t ScratchFiles::take_closed_bytes() {
  drop_closed();
  return std::exchange(closed_bytes_, 0);
}

void ScratchFiles::drop_closed() {
  std::erase_if(files_, [this](const File& file) {
    struct stat held{};
    struct stat given{};
    ::fstat(file.held.get(), &held);
    // The number may name another file by now.
    if (::fstat(file.given, &given) == 0 && given.st_dev == held.st_dev && given.st_ino == held.st_ino)
      return false;
    closed_bytes_ += held.st_size;
    return true;
  });
}

}  // namespace shoal::executor
