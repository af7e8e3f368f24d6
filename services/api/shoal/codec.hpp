#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "shoal/group.hpp"

/// Sending values that are not plain arrays. A value is encoded once, into a pool buffer, and ranks on the
/// same worker decode it from there.
namespace shoal {

/// Specialize it for a type of your own:
///
///     template <>
///     struct shoal::Codec<Model> {
///       static void encode(const Model& model, MessageWriter& out) { out.put(model.name, model.weights); }
///       static Model decode(MessageReader& in) { return {in.get<std::string>(), in.get<Weights>()}; }
///       static std::uint64_t size(const Model& model) { return encoded_size(model.name, model.weights); }
///     };
///
/// `size` is optional. With it, the message takes one allocation; without, its buffer grows as it is written.
template <class Value>
struct Codec;

template <class Value>
concept SizedCodec = requires(const Value& value) { Codec<Value>::size(value); };

template <SizedCodec... Values>
std::uint64_t encoded_size(const Values&... values) {
  return (std::uint64_t{0} + ... + Codec<Values>::size(values));
}

class MessageWriter {
 public:
  template <class Value>
  MessageWriter(const Group& group, const Value& value) : group_(group) {
    if constexpr (SizedCodec<Value>) {
      buffer_ = group.allocate<char>(Codec<Value>::size(value));
      sized_ = true;
    }
    put(value);
  }

  template <class... Values>
  void put(const Values&... values) {
    (Codec<Values>::encode(values, *this), ...);
  }

  void put_bytes(const void* data, std::size_t count) {
    if (count > buffer_.size() - written_) grow(count);
    if (count != 0) std::memcpy(buffer_.data() + written_, data, count);
    written_ += count;
  }

  [[nodiscard]] std::span<const char> bytes() const { return {buffer_.data(), written_}; }
  /// Ends as soon as a send of as many bytes of ordinary memory would.
  void send(Rank to, Tag tag) const;

 private:
  void grow(std::size_t count);

  const Group& group_;
  PoolBuffer<char> buffer_;
  std::size_t written_ = 0;
  bool sized_ = false;
};

class MessageReader {
 public:
  /// Decodes a whole message from `sender` to `group`'s rank. Throws if it is too short or too long for the
  /// type.
  template <class Value>
  static Value read(const Group& group, Rank sender, std::span<const char> bytes) {
    MessageReader reader(group, sender, bytes);
    auto value = reader.get<Value>();
    if (!reader.rest_.empty()) reader.fail_to_fit("longer");
    return value;
  }

  template <class Value>
  Value get() {
    return Codec<Value>::decode(*this);
  }

  /// The bytes of `count` elements, where they lie. They are not aligned.
  std::span<const char> get_bytes(std::uint64_t count, std::size_t element_bytes = 1) {
    if (count > rest_.size() / element_bytes) fail_to_fit("shorter");
    return std::exchange(rest_, rest_.subspan(count * element_bytes)).first(count * element_bytes);
  }

 private:
  MessageReader(const Group& group, Rank sender, std::span<const char> bytes)
      : group_(group), sender_(sender), rest_(bytes) {}
  [[noreturn]] void fail_to_fit(std::string_view how) const;

  const Group& group_;
  Rank sender_;
  std::span<const char> rest_;
};

/// Pointers and views are left out, since what they point to would not travel.
template <class Value>
concept PlainValue = std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value> &&
                     !std::ranges::enable_borrowed_range<Value>;

template <PlainValue Value>
struct Codec<Value> {
  using Bytewise = Value;

  static void encode(const Value& value, MessageWriter& out) { out.put_bytes(&value, sizeof value); }
  static Value decode(MessageReader& in) {
    std::array<char, sizeof(Value)> bytes;
    std::memcpy(bytes.data(), in.get_bytes(bytes.size()).data(), bytes.size());
    return std::bit_cast<Value>(bytes);
  }
  static std::uint64_t size(const Value& /*value*/) { return sizeof(Value); }
};

/// A count, and then the elements.
template <class Sequence>
struct SequenceCodec {
  using Item = typename Sequence::value_type;
  static constexpr bool bytewise = Contiguous<Sequence> && requires { typename Codec<Item>::Bytewise; };

  static void encode(const Sequence& items, MessageWriter& out) {
    out.put(std::uint64_t{items.size()});
    if constexpr (bytewise) {
      out.put_bytes(items.data(), items.size() * sizeof(Item));
    } else {
      for (const Item& item : items) out.put(item);
    }
  }

  static Sequence decode(MessageReader& in) {
    const auto count = in.get<std::uint64_t>();
    Sequence items;
    if constexpr (bytewise) {
      const auto bytes = in.get_bytes(count, sizeof(Item));
      items.resize(count);
      if (count != 0) std::memcpy(static_cast<void*>(items.data()), bytes.data(), bytes.size());
    } else {
      while (items.size() < count) items.push_back(in.get<Item>());
    }
    return items;
  }

  static std::uint64_t size(const Sequence& items)
    requires SizedCodec<Item>
  {
    std::uint64_t bytes = sizeof(std::uint64_t);
    if constexpr (bytewise) return bytes + items.size() * sizeof(Item);
    for (const Item& item : items) bytes += Codec<Item>::size(item);
    return bytes;
  }
};

template <>
struct Codec<std::string> : SequenceCodec<std::string> {};
template <class Item>
struct Codec<std::vector<Item>> : SequenceCodec<std::vector<Item>> {};

template <class Value>
void send_value(const Group& group, const Value& value, Rank to, Tag tag = 0) {
  MessageWriter(group, value).send(to, tag);
}

template <class Value>
Value receive_value(const Group& group, Rank from, Tag tag = 0) {
  const auto message = group.borrow<char>(from, tag);
  return MessageReader::read<Value>(group, message.receipt().from, *message);
}

/// Sets `value` to the root's.
template <class Value>
void broadcast_value(const Group& group, Value& value, Rank root) {
  if (group.rank() == root)
    return group.borrow_broadcast(MessageWriter(group, value).bytes(), root).release();
  value = MessageReader::read<Value>(group, root, *group.borrow_broadcast(std::span<char>(), root));
}

/// Decodes the part of each rank.
template <class Value>
std::vector<Value> decode_parts(const Group& group, const Borrowed<char>& messages) {
  std::vector<Value> values;
  values.reserve(messages.parts());
  for (Rank rank = 0; rank < messages.parts(); ++rank)
    values.push_back(MessageReader::read<Value>(group, rank, messages[rank]));
  return values;
}

/// The root gets each rank's value, and the others get none.
template <class Value>
std::vector<Value> gather_values(const Group& group, const Value& value, Rank root) {
  return decode_parts<Value>(group, group.borrow_gather(MessageWriter(group, value).bytes(), root));
}

template <class Value>
std::vector<Value> all_gather_values(const Group& group, const Value& value) {
  return decode_parts<Value>(group, group.borrow_all_gather(MessageWriter(group, value).bytes()));
}

}  // namespace shoal
