#pragma once

#include <pugixml.hpp>

#include <set>

#include "base/letters.hpp"
#include "resources/config.hpp"
#include "simulator/source.hpp"

/// What the converters of YARN's files share.
namespace shoal::simulator {

/// A value in one of YARN's XML files.
struct Setting {
  std::string name;
  std::string value;  ///< As written, since a blank means something in an access list.
  job::Location where;

  [[nodiscard]] double number(double least, double most) const;
};

/// Who may submit. In YARN, it is anyone whom the queue or one of its ancestors admits.
struct Submitters {
  bool everyone = false;
  std::set<std::string> users;
};

/// The configuration so far.
struct YarnDraft {
  std::vector<QueueConfig> queues;  ///< Each is followed by its descendants.
  std::map<std::string, NamedResources, std::less<>> profiles;
  std::optional<Duration> preempt_after;
  std::vector<std::string> notes;
  /// Each leaf repeats the users of its ancestors.
  std::size_t listed_user_bytes = 0;

  void note(const job::Location& where, std::string_view text);
  void note_no_equivalent(const Setting& setting, std::string_view detail = {});

  /// Returns the child's path. Throws if the name is not fit for one, or is taken.
  [[nodiscard]] std::string child_path(std::string_view parent, std::string_view name,
                                       const job::Location& where) const;
  /// Adds an access list, such as `ana,bo admins`, to those of the ancestors.
  [[nodiscard]] Submitters admit(Submitters inherited, const Setting& list);
  void restrict_leaf(QueueConfig& leaf, const Submitters& submitters, const job::Location& where);
};

job::Location location_of(const Source& source, pugi::xml_node node);

/// The parts between commas, trimmed, without the empty ones.
std::vector<std::string> comma_parts(std::string_view text);

void import_capacity_scheduler(const Source& source, pugi::xml_node configuration, YarnDraft& draft);
void import_fair_scheduler(const Source& source, pugi::xml_node allocations, YarnDraft& draft);

}  // namespace shoal::simulator
