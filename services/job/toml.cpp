#include "job/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <charconv>

#include "base/system.hpp"
#include "base/text.hpp"
#include "job/toml_limits.hpp"

namespace shoal::job {
namespace {

std::string_view line_of(std::string_view text, std::uint32_t line) {
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line)
    text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

/// What to do about the syntax errors that are common, or whose cause is hard to see in an editor.
std::string_view syntax_remedy(std::string_view problem, std::string_view line) {
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  if (has(problem, "utf-8")) return "; save the file as UTF-8";
  if (has(problem, "escape sequence")) return "; write a backslash twice, or put the text in 'single quotes'";
  if (has(line, "“") || has(line, "”") || has(line, "‘") || has(line, "’")) {
    return "; the line has curly quotes, so type straight ones (\" or ') instead";
  }
  if (has(line, "\u00a0")) return "; the line has a no-break space, so type a plain one instead";
  if (has(problem, "after '\\r'")) return "; save the file with LF or CRLF line ends";
  if (has(problem, "inline table") && has(problem, "saw '\\n'")) return "; keep { ... } on one line";
  if (has(problem, "parsing boolean")) return "; write true or false in lower case, and text in quotes";
  if (has(problem, "value type") || has(problem, "integer") || has(problem, "floating-point")) {
    return R"(; put text, and a number with a unit, in quotes, as in "90s")";
  }
  if (has(problem, "expected a comment") && has(line, "\"")) {
    return "; put text that holds quotes between ''' and '''";
  }
  return {};
}

/// Finds toml++'s positions, which count characters, in the text. Going forward costs only the distance.
class SourceCursor {
 public:
  explicit SourceCursor(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    for (std::size_t start = 0; start <= text.size(); start += lines_.back().size() + 1) {
      lines_.push_back(text.substr(start, text.find('\n', start) - start));
    }
  }

  /// The rest of the line.
  std::string_view from(toml::source_position position) {
    if (position.line != at_.line || position.column < at_.column) {
      at_ = {position.line, 1};
      rest_ = lines_.at(position.line - 1);
    }
    for (; at_.column < position.column && !rest_.empty(); ++at_.column) {
      rest_.remove_prefix(1);
      while (!rest_.empty() && (rest_.front() & 0xc0) == 0x80) rest_.remove_prefix(1);
    }
    return rest_;
  }

 private:
  std::vector<std::string_view> lines_;
  toml::source_position at_{};
  std::string_view rest_;
};

}  // namespace

/// Copies toml++'s tree.
class TomlConverter {
 public:
  explicit TomlConverter(std::string_view text) : source_(text) {}

  TomlValue convert(const toml::node& node, std::string_view key, const Location& file) {
    using Kind = TomlValue::Kind;
    TomlValue value;
    value.key_ = key;
    value.where_ = {file.file, node.source().begin.line};
    const auto set_scalar = [&](Kind kind, const auto& scalar) {
      value.kind_ = kind;
      value.scalar_ = fmt::format("{}", scalar->get());
    };
    if (const auto* table = node.as_table()) {
      value.children_.reserve(table->size());
      for (const auto& [name, child] : in_written_order(*table)) {
        value.children_.push_back(convert(*child, name, file));
      }
    } else if (const auto* array = node.as_array()) {
      value.kind_ = Kind::list;
      value.children_.reserve(array->size());
      for (const auto& child : *array)
        value.children_.push_back(convert(child, key.substr(0, inherited_key_bytes), file));
    } else if (node.is_string()) {
      value.kind_ = Kind::text;
      value.scalar_ = node.as_string()->get();
    } else if (node.is_integer()) {
      set_scalar(Kind::integer, node.as_integer());
    } else if (node.is_floating_point()) {
      set_scalar(Kind::fraction, node.as_floating_point());
      // A plain decimal stays as written, since 3.10 may be a version.
      const std::string_view rest = source_.from(node.source().begin);
      const std::string_view written = rest.substr(0, rest.find_first_of(" \t\r,]}#"));
      if (written.find_first_not_of("-.0123456789") == std::string_view::npos) value.scalar_ = written;
    } else if (node.is_boolean()) {
      set_scalar(Kind::boolean, node.as_boolean());
    } else {
      value.kind_ = Kind::date;
    }
    if (key.find('\0') != std::string_view::npos || value.scalar_.find('\0') != std::string::npos) {
      value.where_.refuse("{} holds a NUL character; remove it", quote(key));
    }
    return value;
  }

 private:
  using Entry = std::pair<std::string_view, const toml::node*>;

  /// toml++ keeps a table in the order of its keys.
  static std::vector<Entry> in_written_order(const toml::table& table) {
    std::vector<Entry> entries;
    entries.reserve(table.size());
    for (const auto& [name, child] : table) entries.emplace_back(name.str(), &child);
    std::ranges::sort(entries, std::less{}, [](const Entry& entry) { return entry.second->source().begin; });
    return entries;
  }

  SourceCursor source_;
};

TomlValue TomlValue::read(const std::string& path, std::size_t max_bytes) {
  return parse(read_file(path, max_bytes), path);
}

TomlValue TomlValue::parse(std::string_view text, const std::string& file) {
  const Location whole{std::make_shared<const std::string>(file)};
  // UTF-16 has a NUL in every ASCII character.
  if (text.find('\0') != std::string_view::npos) {
    whole.refuse("the file holds NUL bytes, so it is UTF-16 or not text at all; save it as UTF-8");
  }
  check_toml_limits(text, whole);
  try {
    TomlValue top = TomlConverter(text).convert(toml::parse(text), "", whole);
    top.where_ = whole;
    return top;
  } catch (const toml::parse_error& error) {
    const Location where{whole.file, error.source().begin.line};
    where.refuse("the file is not valid TOML ({}){}", printable(error.description()),
                 syntax_remedy(error.description(), line_of(text, where.line)));
  }
}

const std::string& TomlValue::text() const {
  if (kind_ != Kind::text) refuse_as_not("text in quotes");
  return scalar_;
}

const std::string& TomlValue::scalar() const {
  if (kind_ == Kind::date || kind_ == Kind::list || kind_ == Kind::table) {
    refuse_as_not("text in quotes, a number, true or false");
  }
  return scalar_;
}

bool TomlValue::boolean() const {
  if (kind_ != Kind::boolean) refuse_as_not("true or false");
  return scalar_ == "true";
}

std::int64_t TomlValue::integer(std::int64_t least, std::int64_t most) const {
  if (kind_ == Kind::integer) {
    const std::int64_t value = std::stoll(scalar_);
    if (value >= least && value <= most) return value;
  }
  refuse_as_not(fmt::format("a whole number from {} to {}", least, most));
}

double TomlValue::number(double least, double most) const {
  if (kind_ == Kind::integer || kind_ == Kind::fraction) {
    double value = 0;
    std::from_chars(scalar_.data(), scalar_.data() + scalar_.size(), value);
    if (value >= least && value <= most) return value;
  }
  refuse_as_not(fmt::format("a number from {} to {}", least, most));
}

std::span<const TomlValue> TomlValue::list() const {
  if (kind_ != Kind::list) refuse_as_not("a list");
  return children_;
}

std::span<const TomlValue> TomlValue::one_or_more() const {
  return kind_ == Kind::list ? list() : std::span(this, 1);
}

std::span<const TomlValue> TomlValue::entries() const {
  if (kind_ != Kind::table) refuse_as_not("a table, such as { key = value }");
  return children_;
}

const TomlValue* TomlValue::find(std::string_view key) const {
  const auto all = entries();
  const auto found = std::ranges::find(all, key, &TomlValue::key_);
  return found == all.end() ? nullptr : &*found;
}

const TomlValue& TomlValue::at(std::string_view key) const {
  const TomlValue* found = find(key);
  if (found == nullptr)
    where_.refuse("{} has no {}; add it", key_.empty() ? "the file" : quote(key_), quote(key));
  return *found;
}

void TomlValue::allow_keys(std::initializer_list<std::string_view> known) const {
  for (const TomlValue& entry : entries()) {
    if (std::ranges::find(known, entry.key_) != known.end()) continue;
    entry.where_.refuse("unknown key {}{}{}", quote(entry.key_), key_.empty() ? "" : " in " + quote(key_),
                        suggest(entry.key_, std::vector<std::string>(known.begin(), known.end())));
  }
}

void TomlValue::refuse_as_not(std::string_view wanted) const {
  const std::string shown = [&]() -> std::string {
    switch (kind_) {
      case Kind::text:
        return quote(scalar_);
      case Kind::fraction:
        return "the fraction " + scalar_;
      case Kind::date:
        return "a date or time";
      case Kind::list:
        return children_.empty() ? "an empty list" : "a list";
      case Kind::table:
        return "a table";
      default:
        return scalar_;
    }
  }();
  where_.refuse("{} must be {}, not {}", quote(key_), wanted, shown);
}

}  // namespace shoal::job
