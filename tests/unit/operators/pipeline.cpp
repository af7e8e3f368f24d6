#include "pipeline.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "operators/catalog.hpp"
#include "operators/registry.hpp"

namespace shoal::test {
namespace {

using namespace std::string_view_literals;
using Steps = std::vector<job::OperatorStep>;
using Feed = std::function<void(Sink&)>;

class Capture final : public Partitions {
 public:
  Capture(RecordFormat format, std::uint32_t count) : Partitions(format), parts(count) {}

  void put(Records records) override { parts[0].insert(parts[0].end(), records.begin(), records.end()); }
  void put_bytes(std::string_view bytes) override { refinement += bytes; }
  [[nodiscard]] std::uint32_t count() const override { return static_cast<std::uint32_t>(parts.size()); }
  void scatter(Records records, std::span<const std::uint32_t> targets) override {
    for (std::size_t i = 0; i < records.size(); ++i) parts.at(targets[i]).emplace_back(records[i]);
  }
  void put_message(std::uint32_t partition, std::string_view bytes) override {
    parts.at(partition).emplace_back(bytes);
  }

  std::vector<Texts> parts;
  std::string refinement;
};

/// The padding has what would mislead a reader that looked at it.
std::shared_ptr<std::string> with_padding(std::string bytes) {
  for (std::size_t i = 0; i < padding_bytes; ++i) bytes += "7\ta\n"[(bytes.size() + i / 2) % 4];
  return std::make_shared<std::string>(std::move(bytes));
}

void feed(std::span<const std::string> records, bool as_blocks, Sink& sink) {
  while (!records.empty()) {
    const auto batch = records.first(std::min<std::size_t>(records.size(), 700));
    records = records.subspan(batch.size());
    std::string bytes;
    for (const std::string& record : batch) bytes.append(record).append(sink.format().fixed() ? "" : "\n");
    const auto owner = with_padding(bytes);
    if (as_blocks) {
      sink.put_block({{owner->data(), bytes.size()}, owner});
      continue;
    }
    std::vector<std::string_view> views;
    const char* start = owner->data();
    for (const std::string& record : batch) {
      views.emplace_back(start, record.size());
      start += record.size() + (sink.format().fixed() ? 0 : 1);
    }
    sink.put(views);
    std::ranges::fill(*owner, '?');
  }
}

class Pipeline {
 public:
  Pipeline(const Texts& input, const Setup& setup) : input_(input), setup_(setup) {}

  Outcome run(const job::Expansion& expansion) && {
    RecordFormat format = setup_.format;
    std::vector<Texts> shares;
    if (const auto& shuffle = expansion.shuffle) {
      if (shuffle->sampling) choose_bounds(*shuffle->sampling);
      Steps steps = expansion.partial;
      steps.push_back(shuffle->partition);
      format = shuffle->partition.output;
      shares = run_producers(steps, setup_.consumers);
    } else {
      for (std::uint32_t task = 0; task < setup_.consumers; ++task) {
        const auto share = share_of(task, setup_.consumers);
        shares.emplace_back(share.begin(), share.end());
      }
    }
    for (std::uint32_t task = 0; task < setup_.consumers; ++task) {
      Capture end(expansion.main.empty() ? format : expansion.main.back().output, 1);
      run_task(expansion.main, {.task = task, .tasks = setup_.consumers, .input = format}, end,
               [&](Sink& sink) { feed(shares[task], setup_.from_stage, sink); });
      outcome_.parts.push_back(std::move(end.parts[0]));
    }
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] std::span<const std::string> share_of(std::size_t task, std::size_t tasks) const {
    return {input_.data() + input_.size() * task / tasks, input_.data() + input_.size() * (task + 1) / tasks};
  }

  std::vector<Texts> run_producers(const Steps& steps, std::uint32_t partitions) {
    Capture end(steps.back().output, partitions);
    for (std::uint32_t task = 0; task < setup_.producers; ++task) {
      run_task(steps, {.task = task, .tasks = setup_.producers, .input = setup_.format}, end,
               [&](Sink& sink) { feed(share_of(task, setup_.producers), setup_.from_stage, sink); });
    }
    return std::move(end.parts);
  }

  void choose_bounds(const job::Sampling& sampling) {
    Capture end({}, setup_.consumers);
    if (setup_.from_stage) {
      const Texts messages = run_producers({sampling.sample}, 2)[1];
      run_task({sampling.bounds_from_samples}, {.input = setup_.format}, end, [&](Sink& sink) {
        for (const std::string& bytes : messages)
          sink.put_block({{with_padding(bytes)->data(), bytes.size()}});
      });
    } else {
      Texts spread;
      for (std::size_t i = 0; i < input_.size(); i += 7) spread.push_back(input_[i]);
      run_task({sampling.bounds_from_files}, {.input = setup_.format}, end,
               [&](Sink& sink) { feed(spread, false, sink); });
    }
    refinement_ = end.refinement;
  }

  void run_task(const Steps& steps, TaskContext task, Capture& end, const Feed& source) {
    static const OperatorRegistry registry = operators::built_in();
    task.memory_bytes = setup_.memory_bytes;
    task.refinement = refinement_;
    task.partitions = &end;
    task.open_scratch = [this] {
      ++outcome_.scratch_files;
      return memfd_create("scratch", MFD_CLOEXEC);
    };
    std::vector<TaskContext> contexts(steps.size(), task);
    std::vector<Operator> makers(steps.size());
    std::vector<std::unique_ptr<Sink>> sinks(steps.size());
    Sink* first = &end;
    for (std::size_t i = steps.size(); i-- > 0;) {
      if (i > 0) contexts[i].input = steps[i - 1].output;
      makers[i] = registry.at(steps[i].call.name)(steps[i].call.options);
      sinks[i] = makers[i](contexts[i], *first);
      first = sinks[i].get();
    }
    source(*first);
    for (auto& sink : sinks) std::exchange(sink, nullptr)->finish();
  }

  const Texts& input_;
  Setup setup_;
  std::string refinement_;
  Outcome outcome_;
};

}  // namespace

Texts Outcome::joined() const {
  Texts all;
  for (const Texts& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Outcome run(const std::string& name, const Options& options, const Texts& input, const Setup& setup) {
  return Pipeline(input, setup).run(operators::catalog().expand({name, options}, setup.format));
}

Outcome run_exchange(std::string_view exchange, bool sorted, const Texts& input, const Setup& setup) {
  using job::Exchange;
  const Exchange kind = exchange == "hash"    ? Exchange::hash
                        : exchange == "range" ? Exchange::range
                                              : Exchange::rebalance;
  job::Expansion expansion{.shuffle = operators::catalog().shuffle(kind, setup.format)};
  if (sorted) expansion.main.push_back(operators::catalog().sorter(setup.format));
  return Pipeline(input, setup).run(expansion);
}

Setup random_setup(Random& random, RecordFormat format) {
  return {.format = format,
          .producers = static_cast<std::uint32_t>(1 + random() % 3),
          .consumers = static_cast<std::uint32_t>(1 + random() % 5),
          .memory_bytes = random() % 2 == 0 ? 0U : 1U << 30,
          .from_stage = random() % 2 == 0};
}

Texts random_records(Random& random, RecordFormat format, std::size_t count) {
  constexpr std::string_view awkward = "a\t\0\x08\xff\x0b\x01\x80\r b0123456789\n"sv;
  const std::string_view alphabet =
      awkward.substr(0, 2 + random() % (awkward.size() - (format.fixed() ? 1 : 2)));
  const auto extend = [&](std::string text, std::size_t size) {
    while (text.size() < size) text += alphabet[random() % alphabet.size()];
    return text;
  };
  const std::string start = extend({}, random() % 3 == 0 ? random() % 30 : 0);
  const std::size_t longest = std::size_t{4} << random() % 5;
  Texts records;
  while (records.size() < count) {
    std::string record = random() % 50 == 0 ? "" : start;
    if (!records.empty() && random() % 2 == 0) {
      record = records[random() % records.size()];
      if (random() % 2 == 0) record.resize(random() % (record.size() + 1));
    }
    const std::size_t added = random() % 2000 == 0 ? 70'000 : random() % 2 * (random() % longest);
    record = extend(record, format.fixed() ? format.record_bytes : record.size() + added);
    if (format.fixed()) record.resize(format.record_bytes);
    records.push_back(std::move(record));
  }
  return records;
}

RecordFormat format_for_round(Random& random, int round) {
  if (round % 4 != 3) return {};
  const auto size = static_cast<std::uint32_t>(1 + random() % 50);
  return {size, static_cast<std::uint32_t>(1 + random() % size)};
}

Texts in_byte_order(Texts texts) {
  std::ranges::sort(texts);
  return texts;
}

std::string difference(const Texts& actual, const Texts& expected) {
  if (actual == expected) return {};
  const auto [got, wanted] = std::ranges::mismatch(actual, expected);
  return "record " + std::to_string(got - actual.begin()) + " is " +
         (got == actual.end() ? "missing" : quote(*got)) + " but should be " +
         (wanted == expected.end() ? "absent" : quote(*wanted));
}

}  // namespace shoal::test
