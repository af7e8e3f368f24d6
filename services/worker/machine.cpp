#include "worker/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/units.hpp"

namespace shoal::worker {
namespace {

std::optional<Amount> parse_natural(std::string_view text) {
  Amount value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < 0) return {};
  return value;
}

/// A file's word at a position, if it is a number. Cgroups write "no limit" as `max` or `-1`.
std::optional<Amount> number_in_file(const std::string& path, int position = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= position; ++i) file >> word;
  return file ? parse_natural(word) : std::nullopt;
}

struct CgroupBounds {
  Amount cpu = 0;
  Amount memory = 0;

  void limit_memory(const std::string& file) {
    memory = std::min(memory, number_in_file(file).value_or(memory));
  }

  void limit_cpu(std::optional<Amount> quota_us, std::optional<Amount> period_us) {
    if (quota_us && period_us > 0) cpu = std::min(cpu, *quota_us * whole_unit / *period_us);
  }

  /// `controllers` stand between commas. Version 2 has one hierarchy, which names none.
  void apply(std::string_view controllers, const std::string& mount, const std::string& group) {
    if (controllers == ",,") {
      limit_memory(mount + group + "/memory.max");
      const auto file = mount + group + "/cpu.max";
      limit_cpu(number_in_file(file), number_in_file(file, 1));
    }
    if (controllers.find(",memory,") != std::string_view::npos) {
      limit_memory(mount + "/memory" + group + "/memory.limit_in_bytes");
    }
    if (controllers.find(",cpu,") != std::string_view::npos) {
      const auto stem = mount + "/cpu" + group + "/cpu.cfs_";
      limit_cpu(number_in_file(stem + "quota_us"), number_in_file(stem + "period_us"));
    }
  }
};

/// Every ancestor's limit binds too. A container may see the host's path for its group while that group is
/// mounted as the top; then the folders in between are missing, and the walk still ends at the right one.
CgroupBounds within_cgroups(const std::string& root, CgroupBounds bounds) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    for (auto end = group.size(); end != std::string::npos; end = group.rfind('/')) {
      group.resize(end);
      bounds.apply(fmt::format(",{},", controllers), root + "/sys/fs/cgroup", group);
    }
  }
  return bounds;
}

Amount installed_memory(const std::string& root) {
  // The file starts "MemTotal: N kB".
  const auto total_kib = number_in_file(root + "/proc/meminfo", 1);
  if (!total_kib) fail(Fault::failed, "cannot read /proc/meminfo; mount /proc");
  return *total_kib * static_cast<Amount>(kib);
}

/// The driver lists the whole host's GPUs, also in a container that was given only some; and a host may have
/// device nodes to spare. Neither the nodes nor the driver's files are opened, as that wakes the GPUs.
Amount count_gpus(const std::string& root) {
  using Folder = std::filesystem::directory_iterator;
  std::error_code absent;
  const Amount listed = std::distance(Folder(root + "/proc/driver/nvidia/gpus", absent), {});
  if (listed == 0) return 0;
  const auto is_usable_node = [](const std::filesystem::path& path) {
    constexpr std::string_view stem = "nvidia";
    const std::string name = path.filename();
    return name.starts_with(stem) && parse_natural(name.substr(stem.size())) &&
           ::access(path.c_str(), R_OK | W_OK) == 0;
  };
  return std::min<Amount>(listed, std::count_if(Folder(root + "/dev", absent), {}, is_usable_node));
}

/// CUDA numbers the usable GPUs from 0, whatever their nodes are called, and reads its list up to the first
/// entry that is not valid.
std::vector<std::string> visible_gpu_ids(Amount count, const std::optional<std::string>& visible) {
  std::vector<std::string> ids;
  if (!visible || count == 0) {
    for (Amount index = 0; index < count; ++index) ids.push_back(std::to_string(index));
    return ids;
  }
  std::istringstream list(*visible);
  for (std::string id; std::getline(list >> std::ws, id, ',');) {
    const bool valid =
        id.starts_with("GPU-") || id.starts_with("MIG-") || parse_natural(id).value_or(count) < count;
    if (!valid || std::ranges::find(ids, id) != ids.end()) break;
    ids.push_back(id);
  }
  return ids;
}

int count_affinity_cores() {
  // One set holds 1,024 cores, and the kernel may have been built for 8,192.
  std::array<cpu_set_t, 8> mask{};
  checked(::sched_getaffinity(0, sizeof mask, mask.data()), "cannot read the affinity mask");
  return CPU_COUNT_S(sizeof mask, mask.data());
}

}  // namespace

Machine discover_machine() {
  MachineView view{.affinity_cores = count_affinity_cores()};
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) view.cuda_visible_devices = visible;
  return discover_machine(view);
}

Machine discover_machine(const MachineView& view) {
  const auto bounds = within_cgroups(
      view.root, {.cpu = view.affinity_cores * whole_unit, .memory = installed_memory(view.root)});
  // With less than the default task's one core, the worker could run no usual job at all.
  Machine machine{.resources = {{"cpu", std::max(bounds.cpu, whole_unit)}, {"memory", bounds.memory}},
                  .gpu_ids = visible_gpu_ids(count_gpus(view.root), view.cuda_visible_devices)};
  if (!machine.gpu_ids.empty()) machine.resources["gpu"] = std::ssize(machine.gpu_ids) * whole_unit;
  return machine;
}

}  // namespace shoal::worker
