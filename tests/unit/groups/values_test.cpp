#include "gangs.hpp"
#include "shoal/codec.hpp"

namespace shoal::test {
namespace {

thread_local int encodings = 0;

template <bool Sized>
struct Model {
  std::string name;
  std::vector<std::uint64_t> weights;

  bool operator==(const Model&) const = default;
};

struct Understated {
  std::string text;
};

}  // namespace
}  // namespace shoal::test

template <bool Sized>
struct shoal::Codec<shoal::test::Model<Sized>> {
  using Model = test::Model<Sized>;

  static void encode(const Model& model, MessageWriter& out) {
    ++test::encodings;
    out.put(model.name, model.weights);
  }
  static Model decode(MessageReader& in) {
    return {in.get<std::string>(), in.get<std::vector<std::uint64_t>>()};
  }
  static std::uint64_t size(const Model& model)
    requires Sized
  {
    return encoded_size(model.name, model.weights);
  }
};

template <>
struct shoal::Codec<shoal::test::Understated> {
  static void encode(const test::Understated& value, MessageWriter& out) { out.put(value.text); }
  static std::uint64_t size(const test::Understated& value) { return value.text.size(); }
};

namespace shoal::test {
namespace {

static_assert(!SizedCodec<std::string_view> && !SizedCodec<const char*> && !SizedCodec<std::span<int>>);
static_assert(SizedCodec<std::vector<Model<true>>> && !SizedCodec<std::vector<Model<false>>>);

TEST_CASE("numbers, plain structs, strings and nested vectors need no codec") {
  struct Point {
    double x;
    char label;
  };
  on_each_transport(3, [](Group& group) {
    const std::vector<std::vector<std::string>> nested{
        {}, {"", std::string(100'000, 'x')}, {std::string("a\0b", 3)}};
    if (group.rank() == 0) {
      send_value(group, Point{1.5, 'p'}, 1, 1);
      send_value(group, nested, 1, 2);
      send_value(group, std::vector{true, false, true}, 1, 3);
    } else if (group.rank() == 1) {
      const auto point = receive_value<Point>(group, any_rank, 1);
      expect(point.x == 1.5 && point.label == 'p', "a struct");
      expect(receive_value<std::vector<std::vector<std::string>>>(group, 0, 2) == nested, "nested vectors");
      expect(receive_value<std::vector<bool>>(group, 0, 3) == std::vector{true, false, true}, "bits");
    }
    const std::string own(3000 * group.rank(), 'r');
    const std::vector all{std::string(), std::string(3000, 'r'), std::string(6000, 'r')};
    expect(all_gather_values(group, own) == all, "all_gather_values");
    expect(gather_values(group, own, 2) == (group.rank() == 2 ? all : std::vector<std::string>()),
           "gather_values");
  });
}

TEST_CASE_TEMPLATE("a value is encoded once for all ranks, and in one allocation if its codec knows its size",
                   Value, Model<true>, Model<false>) {
  on_each_transport(4, [](Group& group) {
    const Value wanted{"weights", noise_array(1, 50'000)};
    auto model = group.rank() == 1 ? wanted : Value();
    broadcast_value(group, model, 1);
    expect(model == wanted, "the value");
    expect(encodings == (group.rank() == 1 ? 1 : 0), "how often it is encoded");
    if (group.rank() == 1) {
      expect((group.traffic().pool_allocations == 1) == SizedCodec<Value>, "the allocations");
    } else if (group.place_of(group.rank()) == group.place_of(1)) {
      expect(group.traffic().borrowed_bytes == 8 + 7 + 8 + 400'000, "what is decoded in place");
    }
  });
}

TEST_CASE("a value of another type, or a codec that misstates its size, is an error") {
  const auto misread = [](auto sent, const auto& wanted) {
    using Wanted = std::remove_cvref_t<decltype(wanted)>;
    return [=](Group& group) {
      group.rank() == 0 ? send_value(group, sent, 1) : void(receive_value<Wanted>(group, 0));
    };
  };
  check_gang_fails(2, {"rank 0 sent a value that is shorter than the type that rank 1 decodes"},
                   misread(~0UL, std::vector<int>()));
  check_gang_fails(2, {"rank 0 sent a value that is longer"}, misread(1.0, 1));
  check_gang_fails(1, {"writes more than the 3 bytes that its `size` gives"},
                   [](Group& group) { send_value(group, Understated{"abc"}, 0); });
}

}  // namespace
}  // namespace shoal::test
