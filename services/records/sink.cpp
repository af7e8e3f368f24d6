// What a `Sink` does with the calls that it does not override.

#include "records/cursor.hpp"
#include "records/framer.hpp"
#include "shoal/operator.hpp"

namespace shoal {

Sink::Sink(RecordFormat format) : format_(format) {}

Sink::~Sink() = default;

void Sink::put_block(const Block& block) {
  records::for_each_batch(block.bytes, format_, [this](Records batch) { put(batch); });
}

void Sink::put_bytes(std::string_view bytes) {
  if (!framer_) framer_ = std::make_unique<Framer>();
  framer_->feed(bytes, *this);
}

void Sink::end_bytes() {
  if (framer_) framer_->flush(*this);
}

}  // namespace shoal
