#include "groups/agreement.hpp"

#include "base/error.hpp"
#include "groups/kernels.hpp"

namespace shoal::groups {

std::string_view name_of(GroupCall::Kind kind) {
  constexpr std::array names{"send",       "receive",        "barrier",   "broadcast",      "reduce",
                             "all_reduce", "reduce_scatter", "scan",      "exclusive_scan", "gather",
                             "all_gather", "scatter",        "all_to_all"};
  const auto index = static_cast<std::size_t>(kind);
  return index < names.size() ? names.at(index) : "an unknown call";
}

std::string describe(const Signature& call) {
  using enum GroupCall::Kind;
  std::string details;
  const auto add = [&](const std::string& detail) { details += (details.empty() ? " (" : ", ") + detail; };
  if (call.kind >= reduce && call.kind <= exclusive_scan)
    add(describe_reduction(call.reduction, call.element_bytes));
  if (call.bytes != 0) add(fmt::format("{} bytes", std::uint64_t{call.bytes}));
  if (call.kind == broadcast || call.kind == reduce || call.kind == gather || call.kind == scatter)
    add(fmt::format("root {}", call.root_or_counts));
  if (call.declaration != 0) add(fmt::format("declaration {}", std::uint64_t{call.declaration}));
  return fmt::format("{}{}{}{}", call.borrowing && call.collective() ? "borrow_" : "", name_of(call.kind),
                     details, details.empty() ? "" : ")");
}

std::string describe_call(const Header& header) {
  if (header.signature.collective()) return describe(header.signature);
  const auto* verb = header.signature.kind == GroupCall::Kind::send ? "a send" : "a receive";
  return header.tag == any_tag ? verb : fmt::format("{} with tag {}", verb, header.tag);
}

Agreement::Ledger& Agreement::open(std::uint32_t context) {
  unused_context_ = context + 1;
  return ledgers_[context];
}

Agreement::Verdict Agreement::judge(Rank from, const Header& header) const {
  const auto found = ledgers_.find(header.context);
  if (found == ledgers_.end())
    return header.context < unused_context_ ? Verdict::forgotten : Verdict::not_yet_called;
  const auto& ledger = found->second;
  if (header.tag >= ledger.calls_) return Verdict::not_yet_called;
  if (ledger.calls_ - header.tag > ledger.recent_.size()) return Verdict::forgotten;
  const auto& own = ledger.recent_[header.tag % ledger.recent_.size()];
  if (own != header.signature) disagree(own, from, header);
  return Verdict::same;
}

void Agreement::disagree(const Signature& own, Rank from, const Header& header) const {
  // In the order of the ranks, so that the message is the same whichever of them notices.
  std::pair first(rank_, describe(own));
  std::pair second(from, describe(header.signature));
  if (second < first) std::swap(first, second);
  fail(Fault::failed,
       "ranks {} and {} disagree on their group's collective call {}: rank {} calls {}, and rank {} {}{}",
       first.first, second.first, header.tag + 1, first.first, first.second, second.first,
       first.second == second.second ? "gives other counts" : "calls " + second.second,
       own.declaration == header.signature.declaration
           ? ""
           : "; all ranks must declare the same collectives in one order, and start them in one order");
}

}  // namespace shoal::groups
