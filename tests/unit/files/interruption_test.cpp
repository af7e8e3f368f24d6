// The real commit runs in a child process, which is killed or sees its system calls fail.

#include <doctest/doctest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>

#include "base/system.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::files {
namespace {

namespace fs = std::filesystem;

/// From now on, this process's system call fails with `error` unless the given argument is 0.
void refuse_call(unsigned call, unsigned argument, unsigned error) {
  const unsigned argument_offset = offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t);
  std::array<sock_filter, 6> filter{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument_offset),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up privileges");
  checked(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "cannot filter system calls");
}

/// Permissions do not bind root.
void leave_root() {
  constexpr uid_t nobody = 65534;
  if (::geteuid() == 0) checked(::setuid(nobody), "cannot leave the root account");
}

/// Starts a child that exits with 0 if the action returns true.
pid_t start_child(const std::function<bool()>& action) {
  const pid_t child = checked(::fork(), "cannot fork");
  if (child != 0) return child;
  bool passed = false;
  test::error_of([&] { passed = action(); });
  ::_exit(passed ? 0 : 1);
}

int next_status(pid_t child) {
  int status = 0;
  checked(::waitpid(child, &status, 0), "cannot wait");
  return status;
}

bool passes_in_child(const std::function<bool()>& action) { return next_status(start_child(action)) == 0; }

/// Looking at files changes nothing, so a kill after these calls shows nothing new.
bool changes_files(const __ptrace_syscall_info& call) {
  switch (call.entry.nr) {
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_getdents64:
    case SYS_getcwd:
    case SYS_fcntl:
    case SYS_close:
      return false;
    default:
      return true;
  }
}

/// Kills the action before its `step`th system call that may change a file. Returns false if it ended first.
bool killed_at(int step, const std::function<bool()>& action) {
  const pid_t child = start_child([&] {
    checked(::ptrace(PTRACE_TRACEME), "cannot be traced");
    return ::raise(SIGSTOP) == 0 && action();
  });
  REQUIRE(WIFSTOPPED(next_status(child)));
  ::ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
  while (step >= 0) {
    ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
    if (const int status = next_status(child); !WIFSTOPPED(status)) {
      REQUIRE(status == 0);
      return false;
    }
    __ptrace_syscall_info call{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY && changes_files(call)) --step;
  }
  ::kill(child, SIGKILL);
  next_status(child);
  return true;
}

std::string seen_at(const std::string& path) {
  if (!fs::exists(path)) return "nothing";
  if (fs::is_directory(path) && !fs::exists(path + "/_SUCCESS")) return "unfinished";
  return read_whole({.patterns = {path}});
}

/// Kills a commit before each of its steps in turn, and then either runs it again or discards it.
void interrupt_everywhere(Output::Kind kind, bool overwrite, bool has_rename_flags) {
  // Both are of one size, so that sizes alone cannot tell them apart.
  const std::string old_text = overwrite ? "x\ny\nz\n" : "nothing";
  const std::string new_text = "a\nb\nc\n";
  const Output output{kind, "above/out", overwrite};
  int step = 0;
  for (bool killed = true; killed; ++step) {
    for (const bool gives_up : {false, true}) {
      CAPTURE(step);
      CAPTURE(gives_up);
      const test::Scratch scratch;
      if (overwrite && kind == Output::Kind::file) test::write_text(output.path, old_text);
      if (overwrite && kind == Output::Kind::dir) {
        test::write_text(output.path + "/part-00000", old_text);
        test::write_text(output.path + "/_SUCCESS", "");
      }
      const auto publication = stage(output, {"a\n", "b\n", "c\n"});
      const auto run = [&] {
        if (!has_rename_flags) refuse_call(SYS_renameat2, 4, EINVAL);
        publish(publication);
        return true;
      };

      killed = killed_at(step, run);
      const auto seen = seen_at(output.path);
      const bool is_aside = seen == "nothing" && !has_rename_flags && kind == Output::Kind::dir;
      REQUIRE((seen == old_text || seen == new_text || is_aside));

      if (gives_up) {
        discard(output, publication.token);
        REQUIRE(seen_at(output.path) == (seen == new_text ? new_text : old_text));
      } else {
        REQUIRE(passes_in_child(run));
        REQUIRE(seen_at(output.path) == new_text);
      }
      for (const auto& entry : fs::recursive_directory_iterator(".")) {
        REQUIRE_FALSE(entry.path().filename().native().starts_with('.'));
      }
    }
  }
  CHECK(step > 15);
}

TEST_CASE("a commit that is killed at any step shows the old or the new output, and can be run again") {
  for (const auto kind : {Output::Kind::file, Output::Kind::dir}) {
    for (const bool overwrite : {false, true}) interrupt_everywhere(kind, overwrite, true);
  }
}

TEST_CASE("a killed commit loses nothing on a file system that has only the plain rename") {
  for (const auto kind : {Output::Kind::file, Output::Kind::dir}) interrupt_everywhere(kind, true, false);
}

TEST_CASE("a full disk is named, and spares the old output") {
  for (const unsigned call : {SYS_pwrite64, SYS_fsync}) {
    const test::Scratch scratch;
    test::write_text("out", "old");
    const auto publication = stage({Output::Kind::file, "out", true}, {"a", "b", "c"});
    CHECK(passes_in_child([&] {
      refuse_call(call, 0, ENOSPC);
      return test::error_of([&] { publish(publication); }) == "cannot write \"out\": No space left on device";
    }));
    CHECK(contents_of("out") == "old");
  }
}

TEST_CASE("if the last output cannot be swapped in, those before it are put back") {
  for (const bool has_rename_flags : {true, false}) {
    const test::Scratch scratch;
    fs::permissions(".", fs::perms::all);
    CHECK(passes_in_child([&] {
      leave_root();
      if (!has_rename_flags) refuse_call(SYS_renameat2, 4, EINVAL);
      test::write_text("file", "old file\n");
      publish(stage({.path = "folder"}, {"old folder\n"}));
      fs::create_directory("shut");
      const std::vector publications{stage({Output::Kind::file, "file", true}, {"new\n"}, 1),
                                     stage({Output::Kind::dir, "folder", true}, {"new\n"}, 2),
                                     stage({.path = "a/b/fresh"}, {"new\n"}, 3),
                                     stage({.path = "shut/out"}, {"new\n"}, 4)};
      fs::permissions("shut", fs::perms::owner_write, fs::perm_options::remove);
      const auto message = test::error_of([&] { commit(publications); });
      fs::permissions("shut", fs::perms::owner_all);
      for (const auto& publication : publications) discard(publication.output, publication.token);
      return message == "cannot write \"shut/out\": Permission denied";
    }));
    CHECK(test::entries_of(".") == Strings{"file", "folder", "shut"});
    CHECK(seen_at("file") == "old file\n");
    CHECK(seen_at("folder") == "old folder\n");
  }
}

TEST_CASE("an old output that cannot be deleted does not fail a commit that has published") {
  const test::Scratch scratch;
  test::write_text("out", "old");
  const auto publication = stage({Output::Kind::file, "out", true}, {"new"});
  CHECK(passes_in_child([&] {
    refuse_call(SYS_unlinkat, 1, EBUSY);
    publish(publication);
    return true;
  }));
  CHECK(contents_of("out") == "new");
  CHECK(test::entries_of(".").size() == 2);
}

TEST_CASE("the checks before a job let a lack of permission pass, and the listing does not") {
  const test::Scratch scratch;
  test::write_text("closed/in", "secret\n");
  fs::permissions(".", fs::perms::others_exec, fs::perm_options::add);
  fs::permissions("closed", fs::perms::none);
  CHECK(passes_in_child([] {
    leave_root();
    const Input input{.patterns = {"closed/*", "closed/in", "closed"}};
    check_input(input);
    check_output({.path = "closed/in"});
    return test::contains(test::error_of([&] { list_input(input, {}, 2); }), "Permission denied");
  }));
  fs::permissions("closed", fs::perms::owner_all);
}

}  // namespace
}  // namespace shoal::files
