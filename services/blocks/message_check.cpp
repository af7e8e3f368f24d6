#include "blocks/message_check.hpp"

#include <capnp/any.h>
#include <capnp/message.h>
#include <capnp/schema.h>
#include <kj/debug.h>
#include <schema/message.capnp.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace shoal::blocks {
namespace {

using capnp::AnyPointer;
using capnp::AnyStruct;
using Kind = capnp::schema::Type;
using PointerCheck = std::function<void(AnyPointer::Reader)>;

PointerCheck check_for(capnp::Type type);

/// Where a struct or a group has its pointers. Asking the schema for each message would take several times as
/// long as the checks.
class StructCheck {
 public:
  StructCheck() = default;

  explicit StructCheck(capnp::StructSchema schema)
      : alternatives_(schema.getUnionFields().size()),
        tag_offset_(sizeof(std::uint16_t) * schema.getProto().getStruct().getDiscriminantOffset()) {
    for (const auto field : schema.getNonUnionFields()) add(field);
    for (const auto field : schema.getUnionFields())
      alternatives_.at(field.getProto().getDiscriminantValue()).add(field);
  }

  void operator()(AnyStruct::Reader fields) const {
    const auto pointers = fields.getPointerSection();
    for (const auto& [index, check] : pointers_) {
      if (index < pointers.size() && !pointers[index].isNull()) check(pointers[index]);
    }
    for (const auto& group : groups_) group(fields);
    if (alternatives_.empty()) return;
    std::uint16_t tag = 0;
    if (const auto data = fields.getDataSection(); tag_offset_ + sizeof tag <= data.size())
      std::memcpy(&tag, &data[tag_offset_], sizeof tag);
    if (tag < alternatives_.size()) alternatives_[tag](fields);
  }

 private:
  void add(capnp::StructSchema::Field field) {
    if (field.getProto().isGroup()) {
      groups_.emplace_back(field.getType().asStruct());
    } else if (auto check = check_for(field.getType())) {
      pointers_.emplace_back(field.getProto().getSlot().getOffset(), std::move(check));
    }
  }

  std::vector<std::pair<unsigned, PointerCheck>> pointers_;
  std::vector<StructCheck> groups_;
  std::vector<StructCheck> alternatives_;  ///< Of its union, by tag.
  std::size_t tag_offset_ = 0;
};

/// Asks the schema when it first meets the struct, since a short process meets few.
class LazyStructCheck {
 public:
  explicit LazyStructCheck(capnp::StructSchema schema) : schema_(schema) {}

  void operator()(AnyStruct::Reader fields) const {
    std::call_once(made_->once, [this] { made_->check = StructCheck(schema_); });
    made_->check(fields);
  }

 private:
  struct Made {
    std::once_flag once;
    StructCheck check;
  };

  capnp::StructSchema schema_;
  std::shared_ptr<Made> made_ = std::make_shared<Made>();
};

template <class Type>
void read_as(AnyPointer::Reader pointer) {
  static_cast<void>(pointer.getAs<Type>());
}

template <class Element, class Check>
PointerCheck check_each(capnp::ElementSize size, Check check) {
  return [size, check = std::move(check)](AnyPointer::Reader pointer) {
    const auto list = pointer.getAs<capnp::AnyList>();
    KJ_REQUIRE(list.getElementSize() == size, "a list has the wrong kind of element");
    for (const auto element : list.as<capnp::List<Element>>()) check(element);
  };
}

PointerCheck check_for_list_of(capnp::Type element) {
  if (element.isStruct())
    return check_each<AnyStruct>(capnp::ElementSize::INLINE_COMPOSITE, LazyStructCheck(element.asStruct()));
  if (auto check = check_for(element)) return check_each<AnyPointer>(capnp::ElementSize::POINTER, check);
  switch (element.which()) {
    case Kind::INT32:
    case Kind::UINT32:
      return read_as<capnp::List<std::uint32_t>>;
    case Kind::UINT64:
      return read_as<capnp::List<std::uint64_t>>;
    default:
      KJ_UNIMPLEMENTED("no message had a list of this type so far");
  }
}

/// Empty for a type that is no pointer.
PointerCheck check_for(capnp::Type type) {
  if (type.isText()) return read_as<capnp::Text>;
  if (type.isData()) return read_as<capnp::Data>;
  if (type.isList()) return check_for_list_of(type.asList().getElementType());
  if (!type.isStruct()) return {};
  return [check = LazyStructCheck(type.asStruct())](AnyPointer::Reader pointer) {
    check(pointer.getAs<AnyStruct>());
  };
}

}  // namespace

void check_message(kj::ArrayPtr<const capnp::word> segment) {
  // Never destroyed, since other threads read messages while the process exits.
  static const auto* const check = new StructCheck(capnp::Schema::from<msg::Message>());
  // The limit refuses a message that points at the same bytes many times.
  const capnp::ReaderOptions limited{.traversalLimitInWords = 2 * segment.size()};
  // Copies of a message take along the pointers that the schema does not know.
  capnp::SegmentArrayMessageReader as_sent({&segment, 1}, limited);
  static_cast<void>(as_sent.getRoot<msg::Message>().totalSize());
  capnp::SegmentArrayMessageReader as_typed({&segment, 1}, limited);
  (*check)(as_typed.getRoot<msg::Message>());
}

}  // namespace shoal::blocks
