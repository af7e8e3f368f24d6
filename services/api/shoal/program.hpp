#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/format.hpp"
#include "shoal/gang.hpp"

namespace shoal {

/// Gives a sink records from any memory. It copies them into padded blocks; call `flush` after the last.
class Emitter {
 public:
  explicit Emitter(Sink& next);
  ~Emitter();

  /// A line without its LF, or one fixed-size record. Throws if it is neither.
  void emit(std::string_view record);
  void flush();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// An operator whose tasks each work through their own records, and can be fused with their neighbours.
struct StreamingOperator {
  /// The keys of the stage's `options`. Any other is refused before the job runs.
  std::vector<std::string> options;
  /// If false, its stage has no input, and it gives its records in `finish`.
  bool reads_input = true;
  RecordFormat output;
  /// Its records are `key<TAB>value`, which a query reads as two columns.
  bool gives_pairs = false;
  /// Throws an `Error` if an option is missing or wrong. It is called before the job runs, to check them, and
  /// then once for a stage in each executor.
  std::function<Operator(const Options& options)> prepare;
};

/// The operator that calls `handle` for each record, which comes without its LF.
Operator for_each_record(std::function<void(std::string_view record, Emitter& out)> handle);

/// What a stage with `program = "PATH"` can name, besides all that is built in.
struct Program {
  std::map<std::string, StreamingOperator, std::less<>> operators;
  GangRegistry gangs;
  FormatRegistry formats;
};

/// The version of Shoal's protocol that these headers belong to.
inline constexpr std::uint32_t sdk_version = 3;

/// The whole of a program's `main`: `return shoal::serve(program, argc, argv);`. Shoal starts the program to
/// ask what it offers, and as an executor. Started by hand, it lists what it offers.
///
/// `built_for` is compiled into the program, so that a newer library in the old one's place is noticed.
int serve(const Program& program, int argc, const char* const* argv, std::uint32_t built_for = sdk_version);

}  // namespace shoal
