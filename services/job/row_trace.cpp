#include "job/row_trace.hpp"

namespace shoal::job {
namespace {

/// Where the records at some point of a plan come from, if they may be rows.
struct RowOrigin {
  std::set<StageIndex> listings;
  /// They may still be whole rows, under their header.
  bool whole = false;
};

bool may_have_rows(const files::Input& input) {
  return input.views.empty() && !input.records.fixed() && input.format != "lines" && input.format != "bytes";
}

RowOrigin origin_of_source(const Stage& stage, const std::vector<RowOrigin>& outputs) {
  const auto& chain = std::get<Chain>(stage.work);
  // A query's plan starts as a listing does.
  if (chain.query) {
    const auto result = chain.query->query.result;
    const bool has_header = result == Query::Result::csv || result == Query::Result::tsv;
    return chain.query->gives_result() && has_header ? RowOrigin{{*stage.refined_by}, true} : RowOrigin{};
  }
  if (chain.gang_call) return {};
  if (const auto* files = std::get_if<FileSource>(&chain.source)) {
    return may_have_rows(files->input) ? RowOrigin{{files->listing}, true} : RowOrigin{};
  }
  RowOrigin origin;
  for (const BlockInput& input : std::get<std::vector<BlockInput>>(chain.source)) {
    const RowOrigin& produced = outputs[input.stage];
    origin.listings.insert(produced.listings.begin(), produced.listings.end());
    origin.whole = origin.whole || produced.whole;
  }
  return origin;
}

/// Tells a gang operator where the header of each table among its block inputs is.
void find_headers(Chain& chain, const std::vector<RowOrigin>& outputs) {
  auto blocks = std::get<std::vector<BlockInput>>(chain.source).begin();
  for (GangInput& input : chain.gang_call->inputs) {
    if (input.files) continue;
    if (const RowOrigin& origin = outputs[blocks++->stage]; origin.whole)
      input.listing = *origin.listings.begin();
  }
}

/// Returns the origin of what the chain keeps as blocks.
RowOrigin trace_chain(Chain& chain, RowOrigin origin, bool read_as_text) {
  using Header = RowsAsText::Header;
  if (origin.listings.empty()) return {};
  const auto make_text = [&](std::size_t before_step, Header header) {
    chain.rows_as_text = {.before_step = static_cast<std::uint32_t>(before_step),
                          .header = origin.whole ? header : Header::none};
    if (std::holds_alternative<FileSource>(chain.source)) return;
    chain.rows_as_text->listings.assign(origin.listings.begin(), origin.listings.end());
  };
  for (std::size_t i = 0; i < chain.steps.size(); ++i) {
    const Step& step = chain.steps[i];
    const bool is_command = std::holds_alternative<Command>(step.action);
    if (is_command || step.row_use == RowUse::reads) {
      make_text(i, is_command ? Header::every_task : Header::none);
      return {};
    }
    origin.whole = origin.whole && step.row_use == RowUse::keeps;
  }
  if (std::holds_alternative<ToBlocks>(chain.sink) && !read_as_text) return origin;
  if (!std::holds_alternative<ToRefinement>(chain.sink)) {
    const auto* output = std::get_if<files::Output>(&chain.sink);
    const bool file_a_task = read_as_text || (output != nullptr && output->kind == files::Output::Kind::dir);
    make_text(chain.steps.size(), file_a_task ? Header::every_task : Header::first_task);
  }
  return {};
}

}  // namespace

void trace_rows(Plan& plan, const std::set<StageIndex>& read_as_text) {
  std::vector<RowOrigin> outputs(plan.stages.size());
  for (StageIndex index = 0; index < plan.stages.size(); ++index) {
    if (auto* chain = std::get_if<Chain>(&plan.stages[index].work)) {
      if (chain->gang_call) find_headers(*chain, outputs);
      outputs[index] =
          trace_chain(*chain, origin_of_source(plan.stages[index], outputs), read_as_text.contains(index));
    }
  }
}

}  // namespace shoal::job
