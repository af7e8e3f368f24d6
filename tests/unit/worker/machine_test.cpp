#include "worker/machine.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <thread>

#include "base/units.hpp"
#include "support/scratch.hpp"

namespace shoal::worker {
namespace {

using test::write_text;

/// Eight cores and 16 GiB.
struct FakeMachine {
  using Ids = std::vector<std::string>;

  FakeMachine() { write_text("proc/meminfo", "MemTotal:       16777216 kB\nMemFree:         1024 kB\n"); }

  static void add_gpus(int listed, const Ids& nodes) {
    for (int bus = 0; bus < listed; ++bus) {
      write_text(fmt::format("proc/driver/nvidia/gpus/0000:0{}:00.0/information", bus), "Model: \t\t Fake\n");
    }
    for (const auto& node : nodes) write_text("dev/" + node, "");
  }

  [[nodiscard]] Machine discover(const std::optional<std::string>& visible = {}) const {
    return discover_machine({.root = scratch.path(), .affinity_cores = 8, .cuda_visible_devices = visible});
  }

  void check_resources(double cores, std::uint64_t memory) const {
    CHECK(discover().resources == NamedResources{{"cpu", static_cast<Amount>(cores * whole_unit)},
                                                 {"memory", static_cast<Amount>(memory)}});
  }

  test::Scratch scratch;
};

TEST_CASE_FIXTURE(FakeMachine, "a machine without limits offers its cores and all its memory") {
  write_text("proc/self/cgroup", "0::/\n");
  write_text("sys/fs/cgroup/cpu.max", "max 100000\n");
  write_text("sys/fs/cgroup/memory.max", "max\n");
  check_resources(8, 16 * gib);
}

TEST_CASE_FIXTURE(FakeMachine, "the tightest limit among a version 2 cgroup and its ancestors holds") {
  write_text("proc/self/cgroup", "0::/slice/unit\n");
  write_text("sys/fs/cgroup/slice/cpu.max", "400000 100000\n");
  write_text("sys/fs/cgroup/slice/memory.max", "1073741824\n");
  write_text("sys/fs/cgroup/slice/unit/cpu.max", "125000 50000\n");
  write_text("sys/fs/cgroup/slice/unit/memory.max", "2147483648\n");
  check_resources(2.5, gib);
}

TEST_CASE_FIXTURE(FakeMachine, "version 1 limits are found in a container that sees the host's paths") {
  write_text("proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n");
  write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n");
  write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  write_text("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  check_resources(3, 512 * mib);
}

TEST_CASE_FIXTURE(FakeMachine, "version 1's ways to say that there is no limit are understood") {
  write_text("proc/self/cgroup", "4:memory:/\n3:cpu:/\n");
  write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write_text("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  check_resources(8, 16 * gib);
}

TEST_CASE_FIXTURE(FakeMachine, "a quota below one core still lets one usual task run") {
  write_text("proc/self/cgroup", "0::/\n");
  write_text("sys/fs/cgroup/cpu.max", "50000 100000\n");
  check_resources(1, 16 * gib);
}

TEST_CASE_FIXTURE(FakeMachine, "a container's GPUs are those with device nodes, numbered from 0") {
  add_gpus(4, {"nvidia1", "nvidia3", "nvidiactl", "nvidia-uvm", "null"});
  CHECK(discover().gpu_ids == Ids{"0", "1"});
  CHECK(discover().resources.at("gpu") == 2 * whole_unit);
}

TEST_CASE_FIXTURE(FakeMachine, "device nodes that the driver does not know are no GPUs") {
  add_gpus(0, {"nvidia0", "nvidia1"});
  CHECK(discover().gpu_ids.empty());
  CHECK(discover("GPU-8932f937").gpu_ids.empty());
  add_gpus(1, {});
  CHECK(discover().gpu_ids == Ids{"0"});
}

TEST_CASE_FIXTURE(FakeMachine, "the worker's own CUDA_VISIBLE_DEVICES is read as CUDA reads it") {
  add_gpus(3, {"nvidia0", "nvidia1", "nvidia2"});
  CHECK(discover("2,1").gpu_ids == Ids{"2", "1"});
  CHECK(discover("0,2,-1,1").gpu_ids == Ids{"0", "2"});
  CHECK(discover("1,3,0").gpu_ids == Ids{"1"});
  CHECK(discover("1,1").gpu_ids == Ids{"1"});
  CHECK(discover("GPU-8932f937,MIG-41b3").gpu_ids == Ids{"GPU-8932f937", "MIG-41b3"});
  CHECK_FALSE(discover("").resources.contains("gpu"));
}

TEST_CASE("the real machine has cores and memory") {
  const auto resources = discover_machine().resources;
  CHECK(resources.at("cpu") >= whole_unit);
  CHECK(resources.at("cpu") <= std::thread::hardware_concurrency() * whole_unit);
  CHECK(resources.at("memory") > 16 * mib);
}

}  // namespace
}  // namespace shoal::worker
