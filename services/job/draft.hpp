#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "job/job.hpp"
#include "job/logical.hpp"
#include "job/plan.hpp"

namespace shoal::job {

/// A stage that does a small job on behalf of `owner`, such as listing its files. It is named `owner.role`,
/// runs where the owner may, and takes at most one core and nothing else.
Stage helper_stage(const JobStage& owner, std::string_view role);

/// A physical stage whose chain can still grow. It is a `helper_stage` until it takes a stage's own work.
class Draft {
 public:
  using Source = std::variant<std::vector<BlockInput>, FileSource>;

  Draft(const JobStage& owner, std::string_view role, Source source, RecordFormat records, Width width);

  /// True if the stage's steps could run at the end of this chain, under its own resources and failure rules.
  [[nodiscard]] bool can_take(const JobStage& stage) const;

  /// Appends work that `can_take` allows, and the stage's settings with it. `name` joins the draft's own.
  void take(const JobStage& stage, std::span<const Link> links, const std::string& name);

  /// Appends one step, and changes no setting.
  void append(const JobStage& stage, const Link& link);

  [[nodiscard]] Stage& stage() { return stage_; }
  [[nodiscard]] const Stage& stage() const { return stage_; }
  [[nodiscard]] Chain& chain() { return std::get<Chain>(stage_.work); }
  [[nodiscard]] const Chain& chain() const { return std::get<Chain>(stage_.work); }

 private:
  [[nodiscard]] bool is_bare() const { return chain().steps.empty() && !chain().query && !chain().gang_call; }

  Stage stage_;
};

}  // namespace shoal::job
