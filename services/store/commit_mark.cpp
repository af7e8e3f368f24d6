#include "store/commit_mark.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::store {

CommitMark::CommitMark(std::string database_path) : database_path_(std::move(database_path)) {
  const auto path = database_path_ + "-commits";
  const auto what = "cannot use " + quote(path);
  file_.reset(checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), what));
  read_at(file_.get(), {reinterpret_cast<char*>(&commits_), sizeof commits_}, 0, what);
  if (struct stat status{}; ::stat(database_path_.c_str(), &status) < 0 || status.st_size == 0)
    require_reached(0);
}

void CommitMark::require_reached(std::uint64_t commits) {
  if (commits < commits_) {
    fail(Fault::failed,
         "the store {} is damaged: it has {} of its {} commits; restore its folder, or delete {} to go on "
         "without the rest",
         quote(database_path_), commits, commits_, quote(database_path_ + "-commits"));
  }
  commits_ = commits;
}

void CommitMark::advance() {
  ++commits_;
  // The commit has succeeded, whatever becomes of this.
  [[maybe_unused]] const auto written = ::pwrite(file_.get(), &commits_, sizeof commits_, 0);
}

}  // namespace shoal::store
