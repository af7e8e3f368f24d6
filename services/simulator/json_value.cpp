#include "simulator/json_value.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <istream>

#include "base/text.hpp"
#include "job/toml.hpp"

namespace shoal::simulator {
namespace {

/// Text as a stream that can tell how far it has been read.
class TextBuffer : public std::streambuf {
 public:
  explicit TextBuffer(std::string_view text) {
    char* const begin = const_cast<char*>(text.data());
    setg(begin, begin, begin + text.size());
  }

  [[nodiscard]] std::size_t position() const { return gptr() - eback(); }
};

class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  TreeBuilder(const Source& source, const TextBuffer& buffer,
              const std::function<void(const JsonValue&)>& visit)
      : source_(source), buffer_(buffer), visit_(visit) {}

  bool null() override { return add(Kind::null, {}); }
  bool boolean(bool value) override { return add(Kind::scalar, fmt::format("{}", value)); }
  bool number_integer(std::int64_t value) override { return add(Kind::scalar, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return add(Kind::scalar, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return add(Kind::scalar, text); }
  bool string(std::string& text) override { return add(Kind::scalar, text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The library's own line number counts from the start of this value.
    std::string_view problem = error.what();
    if (const auto dash = problem.find(" - "); dash != std::string_view::npos)
      problem.remove_prefix(dash + 3);
    constexpr std::size_t longest = 200;
    here().refuse("the file is not valid JSON ({})", printable(problem.substr(0, longest)));
  }

 private:
  using Kind = JsonValue::Kind;

  /// The parser has read one character past a number.
  [[nodiscard]] job::Location here() const { return source_.at(buffer_.position() - 1); }

  JsonValue& append(Kind kind, std::string scalar) {
    constexpr std::size_t most_values = 2'000'000;
    if (++held_values_ > most_values) here().refuse("one JSON object holds more than {} values", most_values);
    JsonValue& parent = *open_.back();
    auto key = parent.kind == Kind::object ? key_ : parent.key.substr(0, job::inherited_key_bytes);
    return parent.children.emplace_back(JsonValue{kind, std::move(key), here(), std::move(scalar)});
  }

  bool visit_if_whole() {
    if (open_.back() != &top_ || top_.children.empty()) return true;
    visit_(top_.children.front());
    top_.children.clear();
    held_values_ = 0;
    return true;
  }

  bool add(Kind kind, std::string scalar) {
    append(kind, std::move(scalar));
    return visit_if_whole();
  }

  bool open(Kind kind) {
    constexpr std::size_t deepest = 64;
    if (open_.size() > deepest) here().refuse("the JSON is nested more than {} deep", deepest);
    const bool holds_top_values = kind == Kind::list && open_.size() == 1;
    open_.push_back(holds_top_values ? &top_ : &append(kind, {}));
    return true;
  }

  bool close() {
    open_.pop_back();
    return visit_if_whole();
  }

  const Source& source_;
  const TextBuffer& buffer_;
  const std::function<void(const JsonValue&)>& visit_;
  std::size_t held_values_ = 0;
  JsonValue top_;
  std::vector<JsonValue*> open_{&top_};
  std::string key_;
};

[[noreturn]] void refuse_json(const JsonValue& value, std::string_view wanted) {
  const std::string found = value.kind == JsonValue::Kind::scalar ? quote(value.scalar)
                            : value.kind == JsonValue::Kind::list ? "a list"
                            : value.kind == JsonValue::Kind::null ? "null"
                                                                  : "an object";
  value.where.refuse("{} must be {}, not {}", value.key.empty() ? "this" : quote(value.key), wanted, found);
}

}  // namespace

const std::string& JsonValue::text() const {
  if (kind != Kind::scalar) refuse_json(*this, "text or a number");
  return scalar;
}

std::int64_t JsonValue::integer(std::int64_t least, std::int64_t most) const {
  const auto number = number_in(trimmed(scalar));
  if (!number || *number != std::floor(*number) || *number < static_cast<double>(least) ||
      *number > static_cast<double>(most)) {
    refuse_json(*this, fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::int64_t>(*number);
}

const std::vector<JsonValue>& JsonValue::list() const {
  if (kind != Kind::list) refuse_json(*this, "a list");
  return children;
}

const std::vector<JsonValue>& JsonValue::entries() const {
  if (kind != Kind::object) refuse_json(*this, "an object");
  return children;
}

const JsonValue* JsonValue::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &JsonValue::key);
  return found == children.end() || found->kind == Kind::null ? nullptr : &*found;
}

void for_each_json(const Source& source, const std::function<void(const JsonValue&)>& visit) {
  TextBuffer buffer(source.text());
  std::istream stream(&buffer);
  while (source.text().find_first_not_of(white_space, buffer.position()) != std::string_view::npos) {
    TreeBuilder builder(source, buffer, visit);
    nlohmann::json::sax_parse(stream, &builder, nlohmann::json::input_format_t::json, /*strict=*/false,
                              /*ignore_comments=*/true);
  }
}

}  // namespace shoal::simulator
