#include "job/operator_use.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal::job {
namespace {

template <class Registry>
void add_names(std::vector<std::string>& names, const Registry& registry) {
  for (const auto& [name, entry] : registry) names.push_back(name);
}

[[noreturn]] void refuse_unknown_operator(const JobStage& stage, const Catalog& catalog) {
  const auto& use = std::get<JobOperator>(stage.action);
  const auto& [path, offers] = stage.program;
  std::vector<std::string> known;
  add_names(known, offers.operators);
  add_names(known, offers.gangs);
  if (!known.empty()) {
    use.where.refuse("the program {} has no operator {}{}", quote(path), quote(use.call.name),
                     suggest(use.call.name, known));
  }
  known = catalog.names();
  add_names(known, catalog.gangs());
  use.where.refuse("unknown operator {}{}", quote(use.call.name), suggest(use.call.name, known));
}

/// Refuses unknown options, and those that `check` or the stage's program objects to.
template <class Check>
void check_options(const JobStage& stage, const std::vector<std::string>& known, Check check) {
  const auto& use = std::get<JobOperator>(stage.action);
  for (const auto& [option, where] : use.option_lines) {
    if (std::ranges::count(known, option) != 0) continue;
    where.refuse("operator {} has no option {}{}", quote(use.call.name), quote(option),
                 known.empty() ? "; it takes none" : suggest(option, known));
  }
  try {
    if (const auto& objection = stage.program.offers.objection) throw Error(Fault::invalid, *objection);
    check();
  } catch (const Error& error) {
    const Location& where = use.option_lines.empty() ? use.where : use.option_lines.begin()->second;
    where.refuse("stage {}: {}", quote(stage.name), error.what());
  }
}

Expansion expand_own(const OperatorCall& call, const StreamingOperator& own) {
  return {.input = own.reads_input ? Expansion::Input::required : Expansion::Input::refused,
          .main = {{.call = {programs::step_name(call.name), call.options},
                    .output = own.output,
                    .holds_memory = true,
                    .row_use = RowUse::derives}},
          .gives_pairs = own.gives_pairs};
}

[[noreturn]] void refuse_input(const JobInput& input, const JobOperator& use) {
  input.where.refuse(R"(operator {} reads no input; remove it, or use "after" to wait for a stage)",
                     quote(use.call.name));
}

[[noreturn]] void require_input(const JobOperator& use) {
  use.where.refuse(R"(operator {} needs an input; add input = "STAGE" or input = {{ files = "PATH" }})",
                   quote(use.call.name));
}

}  // namespace

const GangOperator* find_gang(const JobStage& stage, const Catalog& catalog) {
  const auto* use = std::get_if<JobOperator>(&stage.action);
  if (use == nullptr || stage.program.offers.operators.contains(use->call.name)) return nullptr;
  for (const GangRegistry* gangs : {&stage.program.offers.gangs, &catalog.gangs()}) {
    if (const auto found = gangs->find(use->call.name); found != gangs->end()) return &found->second;
  }
  return nullptr;
}

GangCall call_of_gang(const JobStage& stage, const GangOperator& gang) {
  const auto& use = std::get<JobOperator>(stage.action);
  if (stage.gang == false)
    use.where.refuse("the tasks of operator {} must run together; remove gang = false", quote(use.call.name));
  check_options(stage, gang.options, [&] {
    if (gang.check) gang.check(use.call.options);
  });

  std::vector<std::string> known;
  known.reserve(gang.inputs.size());
  for (const auto& input : gang.inputs) known.push_back(input.name);
  GangCall call{use.call, gang.output};
  for (const JobInput& input : stage.inputs) {
    if (known.empty()) refuse_input(input, use);
    const bool unnamed = stage.inputs.size() == 1 && input.table.name == "input";
    const std::string& name = unnamed ? known.front() : input.table.name;
    if (std::ranges::count(known, name) == 0)
      input.where.refuse("operator {} has no input {}{}", quote(use.call.name), quote(name),
                         suggest(name, known));
    if (input.upstream() != nullptr && input.upstream()->sorted)
      input.where.refuse(
          R"(a gang operator's input is not sorted for it; read a stage with operator = "sort")");
    call.inputs.push_back({name});
  }
  for (const auto& [name, required] : gang.inputs) {
    if (!required || std::ranges::count(call.inputs, name, &GangInput::name) != 0) continue;
    if (stage.inputs.empty()) require_input(use);
    use.where.refuse(R"(operator {} needs the input {}; add it to "inputs")", quote(use.call.name),
                     quote(name));
  }
  return call;
}

Expansion expand_operator(const JobStage& stage, RecordFormat input, const Catalog& catalog) {
  const auto& use = std::get<JobOperator>(stage.action);
  const auto& own = stage.program.offers.operators;
  Expansion expansion;
  if (const auto found = own.find(use.call.name); found != own.end()) {
    check_options(stage, found->second.options, [&] { expansion = expand_own(use.call, found->second); });
  } else if (std::ranges::count(catalog.names(), use.call.name) != 0) {
    check_options(stage, catalog.option_names(use.call.name),
                  [&] { expansion = catalog.expand(use.call, input); });
  } else {
    refuse_unknown_operator(stage, catalog);
  }
  if (expansion.input != Expansion::Input::refused && stage.inputs.empty()) require_input(use);
  if (expansion.input == Expansion::Input::refused && !stage.inputs.empty())
    refuse_input(stage.inputs.front(), use);
  for (const JobInput& each : stage.inputs) {
    if (expansion.input != Expansion::Input::elements || each.upstream() == nullptr) continue;
    each.where.refuse(
        R"(operator {} reads files, not a stage; write input = {{ files = "PATH", view = {{ … }} }})",
        quote(use.call.name));
  }
  return expansion;
}

}  // namespace shoal::job
