#include "fuzz/plans.hpp"

#include <capnp/message.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "job/describe.hpp"
#include "protocol/plan_codec.hpp"

namespace shoal::fuzz {

Seeds sample_jobs() {
  return {R"(name = "words"
queue = "lab.text"
priority = 2
params = { least = 3, from = "in" }
[[stage]]
name = "words"
input = { files = ["in/*.txt", "${from}x/**/a?.gz"], split = "1MiB" }
operator = "words"
[[stage]]
name = "counts"
input = "words"
operator = "count"
[[stage]]
name = "sorted"
input = "counts"
operator = "sort"
tasks = "${least}"
output = { dir = "out/counts", compression = "zstd" }
)",
          R"([[stage]]
name = "make"
command = '''yes "$a" | head -3 # no'''
tasks = 2
env = { A = "$${b}" }
ok_exit = [0, 1]
retries = 1
rerun = false
time_limit = "1.5m"
resources = { cpu = 0.5, memory = "2GiB", gpu = 1 }
labels = { zone = "a" }
output = { file = "made.csv", header = true }
[[stage]]
name = "train"
after = ["make"]
gang = true
tasks = 2
profile = "big"
command = ["cat", "-"]
inputs.a = { from = "make", exchange = "range", sorted = true }
inputs.b = { from = "make", exchange = "broadcast" }
)",
          R"([[stage]]
name = "q"
sql = "SELECT city, count(*) FROM t GROUP BY ALL"
inputs.t = { files = "t.csv", delimiter = ";", skip = 1, types = { city = "VARCHAR" }, decimal = "," }
output = { file = "q.parquet" }
[[stage]]
name = "each"
sql = "FROM input"
per_partition = true
input = { from = "q", exchange = "hash", key = ["city"] }
[[stage]]
name = "rank"
operator = "pagerank"
inputs = { edges = "each", vertices = { files = "v.parquet" } }
)",
          R"([[stage]]
name = "view"
operator = "stats"
input = { files = "a.bin", view = { displacement = 8, etype = "int16", endian = "big", extent = 6, blocks = [[0, 2], [4, 1]], tiles = 3 } }
[[stage]]
name = "blocks"
command = "cat"
input = { files = "a.npy", views = [{ start = [0, 0], count = [1, 2] }, { start = [1, 0] }] }
output = { file = "b.bin", views = [{ shape = [2, 2], count = [1, 2] }, { shape = [2, 2], start = [1, 0] }] }
[[stage]]
name = "fixed"
operator = "sort"
input = { files = "r.bin", format = "fixed", record_bytes = 100, key_bytes = 10 }
[[stage]]
name = "found"
operator = "grep"
options = { pattern = "a+b" }
input = { files = "in/*.jsonl" }
)"};
}

void check_plan(const job::Plan& plan) {
  capnp::MallocMessageBuilder message;
  protocol::encode(plan, message.initRoot<msg::Plan>());
  require(protocol::decode_plan(message.getRoot<msg::Plan>()) == plan, "a plan survives its encoding");
  require(nlohmann::json::accept(job::describe_json(plan)), "a plan's JSON is valid");
  for (const std::string& text : {job::describe_text(plan), job::describe_dot(plan)})
    require(text == printable(text), "a plan's description has no control characters");
}

}  // namespace shoal::fuzz
