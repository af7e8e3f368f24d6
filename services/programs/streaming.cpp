// The plain way to write a streaming operator.

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/writer.hpp"
#include "shoal/program.hpp"

namespace shoal {
namespace {

using Handler = std::function<void(std::string_view record, Emitter& out)>;

class RecordLoop final : public Sink {
 public:
  RecordLoop(RecordFormat input, const Handler& handle, Sink& next)
      : Sink(input), handle_(handle), next_(next), out_(next) {}

  void put(Records records) override {
    for (const auto record : records) handle_(record, out_);
  }
  void finish() override { out_.flush(); }
  [[nodiscard]] bool satisfied() const override { return next_.satisfied(); }

 private:
  const Handler& handle_;
  Sink& next_;
  Emitter out_;
};

}  // namespace

struct Emitter::State {
  RecordFormat format;
  records::Writer writer;
};

Emitter::Emitter(Sink& next) : state_(std::make_unique<State>(State{next.format(), records::Writer(next)})) {}

Emitter::~Emitter() = default;

void Emitter::emit(std::string_view record) {
  auto& [format, writer] = *state_;
  if (format.fixed() && record.size() != format.record_bytes) {
    fail(Fault::failed, "the operator emitted {} bytes, but its records have {}", record.size(),
         format.record_bytes);
  }
  if (!format.fixed() && record.find('\n') != std::string_view::npos)
    fail(Fault::failed, "the operator emitted {}; a record may hold no line feed", quote(record));
  char* const to = writer.reserve(record.size() + 1);
  to[record.copy(to, record.size())] = '\n';
  writer.commit(to + records::packed_size(record, format));
}

void Emitter::flush() { state_->writer.flush(); }

Operator for_each_record(Handler handle) {
  return [handle = std::move(handle)](const TaskContext& context, Sink& next) {
    return std::make_unique<RecordLoop>(context.input, handle, next);
  };
}

}  // namespace shoal
