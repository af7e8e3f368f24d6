#include "job/shell_line.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace shoal::job {
namespace {

/// The words and the operators `|`, `||`, `&&` and `;`, for which a line feed stands too. Comments are left
/// out, and quoted text is one `_`, but for any `$(…)` in it. Empty if a quote is never closed.
std::vector<std::string> shell_tokens(std::string_view line) {
  std::vector<std::string> tokens;
  std::string word;
  std::string nesting = "(";  // Each open `(` and `"`.
  const auto end_word = [&] {
    if (!word.empty()) tokens.push_back(std::exchange(word, {}));
  };
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    const auto pair = line.substr(at, 2);
    if (c == '\\') {
      if (pair != "\\\n") word += '_';
      ++at;
    } else if (nesting.back() == '"') {
      if (c == '"') nesting.pop_back();
      if (pair == "$(") nesting += line[++at];
    } else if (c == '"') {
      word += '_';
      nesting += c;
    } else if (c == '\'') {
      word += '_';
      at = line.find(c, at + 1);
      if (at == std::string_view::npos) return {};
    } else if (c == '#' && word.empty()) {
      at = std::min(line.find('\n', at), line.size()) - 1;
    } else if (pair == "&&" || pair == "||") {
      end_word();
      tokens.emplace_back(pair);
      ++at;
    } else if (std::string_view("|;\n \t\r()").find(c) != std::string_view::npos) {
      end_word();
      if (c == '|') tokens.emplace_back("|");
      // A pipeline goes on over a line's end.
      if ((c == ';' || c == '\n') && !tokens.empty() && tokens.back() != "|") tokens.emplace_back(";");
      if (c == '(') nesting += c;
      if (c == ')' && nesting.size() > 1) nesting.pop_back();
    } else {
      word += c;
    }
  }
  end_word();
  if (nesting.back() == '"') return {};
  return tokens;
}

/// Whether a status alone can end the line: by `set -e`, or by an `exit` that passes it on.
bool may_exit_on_status(const std::vector<std::string>& tokens) {
  bool in_set = false;
  for (const auto& token : tokens) {
    if (token == "errexit" || token == "exit") return true;
    if (in_set && token.starts_with('-') && token.find('e') != std::string::npos) return true;
    in_set = token == "set" || (in_set && token != ";" && token != "&&");
  }
  return false;
}

}  // namespace

bool broken_pipe_is_harmless(std::string_view line) {
  auto tokens = shell_tokens(line);
  while (!tokens.empty() && tokens.back() == ";") tokens.pop_back();

  // With no pipe in sight, the status is some script's, which may have stopped anywhere.
  const auto pipe = std::ranges::find(tokens, "|");
  const auto follows = [&](std::string_view token) {
    return std::find(pipe, tokens.end(), token) != tokens.end();
  };
  return pipe != tokens.end() && !follows("&&") && !(follows(";") && may_exit_on_status(tokens));
}

}  // namespace shoal::job
