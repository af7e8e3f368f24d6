#include "jobs.hpp"

#include "base/error.hpp"
#include "job/job_file.hpp"
#include "job/planner.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

class FakeCatalog : public job::Catalog {
 public:
  [[nodiscard]] Names names() const override { return {"map", "generate", "tally", "order"}; }

  [[nodiscard]] Names option_names(const std::string& name) const override {
    return name == "map" ? Names{"pattern"} : Names{};
  }

  [[nodiscard]] job::Expansion expand(const job::OperatorCall& call, RecordFormat input) const override {
    if (call.options.contains("pattern") && call.options.at("pattern") == "(")
      fail(Fault::invalid, "bad pattern");
    job::Expansion expansion{.main = {{call, input}}};
    if (call.name == "generate") expansion.input = job::Expansion::Input::refused;
    if (call.name == "tally") {
      expansion.partial = {step("combine", input)};
      expansion.shuffle = shuffle(job::Exchange::hash, input);
    }
    if (call.name == "order") {
      expansion.shuffle = shuffle(job::Exchange::range, input);
      expansion.holds_input = true;
    }
    return expansion;
  }

  [[nodiscard]] const GangRegistry& gangs() const override { return gangs_; }

  [[nodiscard]] job::Shuffle shuffle(job::Exchange exchange, RecordFormat records) const override {
    if (exchange == job::Exchange::hash) return {step("by_hash", records)};
    if (exchange == job::Exchange::rebalance) return {step("in_turn", records)};
    return {step("by_range", records),
            job::Sampling{step("sample", records), step("bounds", records), step("file_bounds", records)}};
  }

  [[nodiscard]] job::OperatorStep sorter(RecordFormat records) const override {
    return step("sorter", records);
  }

 private:
  static job::OperatorStep step(const std::string& name, RecordFormat records) { return {{name}, records}; }

  GangRegistry gangs_{{"walk", {.inputs = {{"edges"}, {"vertices", false}}, .options = {"steps"}}}};
};

}  // namespace

std::string stages(const Names& keys) {
  std::string text;
  for (std::string stage : keys) {
    for (auto at = stage.find("; "); at != std::string::npos; at = stage.find("; "))
      stage.replace(at, 2, "\n");
    text += "[[stage]]\n" + stage + "\n";
  }
  return text;
}

job::Job job_of(std::string_view text, const Names& settings) {
  const Scratch scratch;
  write_text("job.toml", text);
  return job::read_job("job.toml", settings);
}

job::Plan plan_of(std::string_view text, bool overwrite) {
  return job::make_plan(job_of(text), FakeCatalog(), overwrite);
}

std::string refusal_of(std::string_view text, const Names& settings) {
  try {
    job::make_plan(job_of(text, settings), FakeCatalog(), false);
  } catch (const Error& error) {
    return error.fault() == Fault::invalid ? error.what() : "another fault";
  }
  return "no error";
}

Names names_of(const job::Plan& plan) {
  Names names;
  for (const job::Stage& stage : plan.stages) names.push_back(stage.name);
  return names;
}

Names steps_of(const job::Stage& stage) {
  Names names;
  for (const job::Step& step : chain_of(stage).steps) {
    const auto* call = std::get_if<job::OperatorCall>(&step.action);
    names.push_back(call == nullptr ? "command" : call->name);
  }
  return names;
}

const job::Chain& chain_of(const job::Stage& stage) { return std::get<job::Chain>(stage.work); }

const std::vector<job::BlockInput>& inputs_of(const job::Stage& stage) {
  return std::get<std::vector<job::BlockInput>>(chain_of(stage).source);
}

}  // namespace shoal::test
