#include "protocol/plan_codec.hpp"

#include <capnp/any.h>

#include "base/error.hpp"
#include "files/codec.hpp"

namespace shoal::protocol {
namespace {

[[noreturn]] void refuse_unknown_kind() {
  fail(Fault::invalid,
       "the plan uses a feature that this version of Shoal does not know; use one version everywhere");
}

/// The schema's enumerations list their values in the same order as the plan's.
template <class Enum, class Wire>
Enum plan_enum_up_to(Enum last, Wire wire) {
  if (static_cast<int>(wire) > static_cast<int>(last)) refuse_unknown_kind();
  return static_cast<Enum>(wire);
}

/// A list of empty structs takes no room in a message, so its length is checked before anything is built.
void check_plan_list(std::size_t size, std::size_t most, std::string_view what) {
  if (size > most) fail(Fault::invalid, "the plan has {} {}; the most is {}", size, what, most);
}

/// Adds up the lengths of all lists, which bound the memory of the decoded plan as the message's size does
/// not.
void count_plan_items(capnp::AnyStruct::Reader fields, std::size_t& items) {
  for (const auto pointer : fields.getPointerSection()) {
    if (pointer.isStruct()) count_plan_items(pointer.getAs<capnp::AnyStruct>(), items);
    if (!pointer.isList()) continue;
    const auto list = pointer.getAs<capnp::AnyList>();
    if (list.getElementSize() == capnp::ElementSize::BYTE) continue;  // A text is no larger when decoded.
    items += list.size();
    if (items > max_plan_items)
      fail(Fault::invalid, "the plan's lists have more than {} items in all; split the job", max_plan_items);
    if (list.getElementSize() != capnp::ElementSize::INLINE_COMPOSITE) continue;
    for (const auto element : list.as<capnp::List<capnp::AnyStruct>>()) count_plan_items(element, items);
  }
}

template <class Number>
kj::ArrayPtr<const Number> as_number_list(const std::vector<Number>& numbers) {
  return {numbers.data(), numbers.size()};
}

template <class Number>
std::vector<Number> decode_number_list(typename capnp::List<Number>::Reader in) {
  std::vector<Number> numbers(in.size());
  for (unsigned i = 0; i < in.size(); ++i) numbers[i] = in[i];
  return numbers;
}

void encode_call(const job::OperatorCall& call, msg::OperatorCall::Builder out) {
  out.setName(call.name);
  encode(call.options, out.initOptions(call.options.size()));
}

job::OperatorCall decode_call(msg::OperatorCall::Reader in) {
  return {in.getName().cStr(), decode_pairs(in.getOptions())};
}

void encode_gang_call(const job::GangCall& gang, msg::GangCall::Builder out) {
  encode_call(gang.call, out.initCall());
  files::encode(gang.output, out.initOutput());
  auto inputs = out.initInputs(gang.inputs.size());
  for (unsigned i = 0; i < inputs.size(); ++i) {
    const job::GangInput& input = gang.inputs[i];
    inputs[i].setName(input.name);
    files::encode(input.records, inputs[i].initRecords());
    if (input.files) files::encode(*input.files, inputs[i].initFiles());
    if (input.listing) inputs[i].getListing().setStage(*input.listing);
  }
}

job::GangCall decode_gang_call(msg::GangCall::Reader in) {
  job::GangCall gang{decode_call(in.getCall()), files::decode(in.getOutput())};
  check_plan_list(in.getInputs().size(), job::max_physical_stages, "inputs in one stage");
  for (const auto wire : in.getInputs()) {
    auto& input =
        gang.inputs.emplace_back(job::GangInput{wire.getName().cStr(), files::decode(wire.getRecords())});
    if (wire.hasFiles()) input.files = files::decode(wire.getFiles());
    if (wire.getListing().isStage()) input.listing = wire.getListing().getStage();
  }
  return gang;
}

void encode_step(const job::Step& step, msg::Step::Builder out) {
  out.setStage(step.stage);
  files::encode(step.input, out.initInput());
  out.setHoldsMemory(step.holds_memory);
  out.setOnlySorts(step.only_sorts);
  out.setRowUse(static_cast<msg::Step::RowUse>(step.row_use));
  if (const auto* call = std::get_if<job::OperatorCall>(&step.action))
    return encode_call(*call, out.initCall());
  const auto& command = std::get<job::Command>(step.action);
  auto wire = out.initCommand();
  encode(command.arguments, wire.initArguments(command.arguments.size()));
  wire.setOkExit(as_number_list(command.ok_exit));
  encode(command.environment, wire.initEnvironment(command.environment.size()));
  wire.setItems(kj::arrayPtr(command.items.data(), command.items.size()).asBytes());
}

job::Step decode_step(msg::Step::Reader in) {
  job::Step step{.stage = in.getStage().cStr(),
                 .input = files::decode(in.getInput()),
                 .holds_memory = in.getHoldsMemory(),
                 .row_use = plan_enum_up_to(job::RowUse::reads, in.getRowUse()),
                 .only_sorts = in.getOnlySorts()};
  if (in.isCall()) {
    step.action = decode_call(in.getCall());
  } else if (in.isCommand()) {
    const auto command = in.getCommand();
    const auto items = command.getItems().asChars();
    step.action = job::Command{.arguments = decode_texts(command.getArguments()),
                               .ok_exit = decode_number_list<std::int32_t>(command.getOkExit()),
                               .environment = decode_texts(command.getEnvironment()),
                               .items = {items.begin(), items.end()}};
  } else {
    refuse_unknown_kind();
  }
  return step;
}

void encode_chain_source(const job::Chain& chain, msg::Chain::Builder out) {
  auto source = out.getSource();
  if (const auto* files = std::get_if<job::FileSource>(&chain.source)) {
    files::encode(files->input, files->sample ? source.initFileSample() : source.initFiles());
    out.setListing(files->listing);
    return;
  }
  const auto& inputs = std::get<std::vector<job::BlockInput>>(chain.source);
  auto list = source.initBlocks(inputs.size());
  for (unsigned i = 0; i < list.size(); ++i) {
    list[i].setStage(inputs[i].stage);
    list[i].setMode(static_cast<msg::BlockInput::Mode>(inputs[i].mode));
    list[i].setPartition(inputs[i].partition);
    list[i].setKeepBytes(inputs[i].keep_bytes);
  }
}

decltype(job::Chain::source) decode_chain_source(msg::Chain::Reader in) {
  const auto source = in.getSource();
  if (source.isFiles()) return job::FileSource{files::decode(source.getFiles()), in.getListing(), false};
  if (source.isFileSample())
    return job::FileSource{files::decode(source.getFileSample()), in.getListing(), true};
  if (!source.isBlocks()) refuse_unknown_kind();
  const auto list = source.getBlocks();
  check_plan_list(list.size(), job::max_physical_stages, "inputs in one stage");
  std::vector<job::BlockInput> inputs;
  for (const auto input : list) {
    inputs.push_back({input.getStage(), plan_enum_up_to(job::BlockInput::Mode::chosen, input.getMode()),
                      input.getPartition(), input.getKeepBytes()});
  }
  return inputs;
}

void encode_chain(const job::Chain& chain, msg::Chain::Builder out) {
  encode_chain_source(chain, out);
  auto steps = out.initSteps(chain.steps.size());
  for (unsigned i = 0; i < steps.size(); ++i) encode_step(chain.steps[i], steps[i]);
  files::encode(chain.output, out.initOutput());
  if (const auto& rows = chain.rows_as_text) {
    auto wire = out.initRowsAsText();
    wire.setListings(as_number_list(rows->listings));
    wire.setBeforeStep(rows->before_step);
    wire.setHeader(static_cast<msg::RowsAsText::Header>(rows->header));
  }
  if (chain.query) encode(*chain.query, out.initQuery());
  if (chain.gang_call) encode_gang_call(*chain.gang_call, out.initGangCall());
  auto sink = out.getSink();
  if (std::holds_alternative<job::ToTerminal>(chain.sink)) sink.setTerminal();
  if (std::holds_alternative<job::ToRefinement>(chain.sink)) sink.setRefinement();
  if (const auto* output = std::get_if<files::Output>(&chain.sink)) files::encode(*output, sink.initFiles());
}

decltype(job::Chain::sink) decode_chain_sink(msg::Chain::Sink::Reader in) {
  switch (in.which()) {
    case msg::Chain::Sink::BLOCKS:
      return job::ToBlocks{};
    case msg::Chain::Sink::TERMINAL:
      return job::ToTerminal{};
    case msg::Chain::Sink::REFINEMENT:
      return job::ToRefinement{};
    case msg::Chain::Sink::FILES:
      return files::decode(in.getFiles());
  }
  refuse_unknown_kind();
}

job::Chain decode_chain(msg::Chain::Reader in) {
  job::Chain chain{.source = decode_chain_source(in),
                   .output = files::decode(in.getOutput()),
                   .sink = decode_chain_sink(in.getSink())};
  const auto steps = in.getSteps();
  check_plan_list(steps.size(), job::max_steps, "steps in one stage");
  for (const auto step : steps) chain.steps.push_back(decode_step(step));
  if (in.hasQuery()) chain.query = job::decode(in.getQuery());
  if (in.hasGangCall()) chain.gang_call = decode_gang_call(in.getGangCall());
  if (in.hasRowsAsText()) {
    const auto rows = in.getRowsAsText();
    check_plan_list(rows.getListings().size(), job::max_physical_stages, "listings behind one stage");
    chain.rows_as_text = {decode_number_list<StageIndex>(rows.getListings()), rows.getBeforeStep(),
                          plan_enum_up_to(job::RowsAsText::Header::every_task, rows.getHeader())};
  }
  return chain;
}

void encode_staged(const std::vector<job::StagedOutput>& outputs,
                   capnp::List<msg::StagedOutput>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) {
    out[i].setWriter(outputs[i].writer);
    files::encode(outputs[i].output, out[i].initOutput());
  }
}

std::vector<job::StagedOutput> decode_staged(capnp::List<msg::StagedOutput>::Reader in) {
  check_plan_list(in.size(), job::max_physical_stages, "outputs");
  std::vector<job::StagedOutput> outputs;
  for (const auto staged : in) outputs.push_back({staged.getWriter(), files::decode(staged.getOutput())});
  return outputs;
}

void encode_stage_work(const job::Stage& stage, msg::Work::Builder out) {
  if (const auto* chain = std::get_if<job::Chain>(&stage.work)) {
    encode_chain(*chain, out.initChain());
  } else if (const auto* listing = std::get_if<job::Listing>(&stage.work)) {
    auto wire = out.initListing();
    files::encode(listing->input, wire.initInput());
    files::encode(listing->goal, wire.initGoal());
  } else if (const auto* commit = std::get_if<job::Commit>(&stage.work)) {
    encode_staged(commit->outputs, out.initCommit(commit->outputs.size()));
  } else {
    const auto& outputs = std::get<job::Discard>(stage.work).outputs;
    encode_staged(outputs, out.initDiscard(outputs.size()));
  }
}

decltype(job::Stage::work) decode_stage_work(msg::Work::Reader in) {
  switch (in.which()) {
    case msg::Work::CHAIN:
      return decode_chain(in.getChain());
    case msg::Work::LISTING:
      return job::Listing{files::decode(in.getListing().getInput()),
                          files::decode(in.getListing().getGoal())};
    case msg::Work::COMMIT:
      return job::Commit{decode_staged(in.getCommit())};
    case msg::Work::DISCARD:
      return job::Discard{decode_staged(in.getDiscard())};
  }
  refuse_unknown_kind();
}

}  // namespace

void encode(const job::Plan& plan, msg::Plan::Builder out) {
  out.setName(plan.name);
  out.setQueue(plan.queue);
  out.setPriority(plan.priority);
  auto stages = out.initStages(plan.stages.size());
  for (unsigned i = 0; i < stages.size(); ++i) encode(plan.stages[i], stages[i]);
}

job::Plan decode_plan(msg::Plan::Reader in) {
  job::Plan plan{.name = in.getName().cStr(), .queue = in.getQueue().cStr(), .priority = in.getPriority()};
  const auto stages = in.getStages();
  check_plan_list(stages.size(), job::max_physical_stages, "stages");
  std::size_t items = 0;
  count_plan_items(in, items);
  for (const auto stage : stages) plan.stages.push_back(decode_stage(stage));
  return plan;
}

void encode(const job::Stage& stage, msg::PlanStage::Builder out) {
  out.setName(stage.name);
  encode_stage_work(stage, out.initWork());
  out.setWidthRule(static_cast<msg::PlanStage::WidthRule>(stage.width.rule));
  out.setTasks(stage.width.tasks);
  out.setHoldsInput(stage.width.holds_input);
  if (stage.fanout.width_of) {
    out.getFanout().setWidthOf(*stage.fanout.width_of);
  } else {
    out.getFanout().setCount(stage.fanout.count);
  }
  if (stage.refined_by) out.getRefinedBy().setStage(*stage.refined_by);
  out.setAfter(as_number_list(stage.after));
  encode(stage.resources, out.initResources(stage.resources.size()));
  out.setProfile(stage.profile);
  encode(stage.labels, out.initLabels(stage.labels.size()));
  out.setRetries(stage.retries);
  out.setRerun(stage.rerun);
  out.setGang(stage.gang);
  out.setProgram(stage.program);
  out.setTimeLimitNanoseconds(stage.time_limit.value_or(Duration::zero()).count());
}

job::Stage decode_stage(msg::PlanStage::Reader in) {
  job::Stage stage{.name = in.getName().cStr(),
                   .work = decode_stage_work(in.getWork()),
                   .width = {.rule = plan_enum_up_to(job::Width::Rule::planned, in.getWidthRule()),
                             .tasks = in.getTasks(),
                             .holds_input = in.getHoldsInput()},
                   .after = decode_number_list<StageIndex>(in.getAfter()),
                   .resources = decode_resources(in.getResources()),
                   .profile = in.getProfile().cStr(),
                   .labels = decode_pairs(in.getLabels()),
                   .retries = in.getRetries(),
                   .rerun = in.getRerun(),
                   .gang = in.getGang(),
                   .program = in.getProgram().cStr()};
  const auto fanout = in.getFanout();
  if (fanout.isWidthOf()) {
    stage.fanout.width_of = fanout.getWidthOf();
  } else if (fanout.isCount()) {
    stage.fanout.count = fanout.getCount();
  } else {
    refuse_unknown_kind();
  }
  if (in.getRefinedBy().isStage()) stage.refined_by = in.getRefinedBy().getStage();
  if (in.getTimeLimitNanoseconds() != 0) stage.time_limit = Duration(in.getTimeLimitNanoseconds());
  return stage;
}

void encode(const NamedResources& resources, capnp::List<msg::NamedAmount>::Builder out) {
  unsigned index = 0;
  for (const auto& [name, amount] : resources) {
    auto entry = out[index++];
    entry.setName(name);
    entry.setAmount(amount);
  }
}

NamedResources decode_resources(capnp::List<msg::NamedAmount>::Reader in) {
  NamedResources resources;
  for (const auto entry : in) resources.emplace(entry.getName().cStr(), entry.getAmount());
  return resources;
}

}  // namespace shoal::protocol
