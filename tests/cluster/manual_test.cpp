// The manual is run as it stands. On the pages of `run_pages`:
// - All `sh` blocks of a page run in order in one shell, in a folder that looks like a built clone.
// - A `text` block straight after an `sh` block is exactly what that prints.
// - A `toml` block with a stage is a passage of a job in examples/, or else must pass `shoal check`.
// - A block is passed over if the line above it is `<!-- not run: REASON -->`.
// On every page, the commands and options that are shown must exist, and so must what links lead to.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "cluster/port.hpp"
#include "cluster/shell.hpp"

namespace shoal::test {
namespace {

namespace fs = std::filesystem;

constexpr std::array run_pages{
    "README.md",   "docs/tutorial.md", "docs/commands.md", "docs/job-file.md",   "docs/operators.md",
    "docs/sql.md", "docs/views.md",    "docs/sdk.md",      "docs/supersteps.md", "docs/cluster.md"};

fs::path in_source(const fs::path& path) { return SHOAL_SOURCE_DIR / path; }

struct FencedBlock {
  std::string language;
  std::string text;
  std::size_t line = 0;
  bool passed_over = false;
  /// No prose lies between it and the block before.
  bool follows_block = false;
};

struct ManualPage {
  explicit ManualPage(const fs::path& path) {
    const auto lines = lines_of(read_text(in_source(path)));
    bool after_block = false;
    for (std::size_t at = 0; at < lines.size(); ++at) {
      if (!lines[at].starts_with("```")) {
        prose += lines[at] + '\n';
        after_block = after_block && lines[at].empty();
        continue;
      }
      FencedBlock block{lines[at].substr(3), "", at + 1,
                        at > 0 && lines[at - 1].starts_with("<!-- not run: "),
                        std::exchange(after_block, true)};
      while (lines.at(++at) != "```") block.text += lines[at] + '\n';
      blocks.push_back(std::move(block));
    }
  }

  std::string prose;
  std::vector<FencedBlock> blocks;
};

Words all_pages() {
  Words pages{"README.md", "CHANGELOG.md"};
  for (const auto& name : entries_of(in_source("docs"))) {
    if (name.ends_with(".md")) pages.push_back("docs/" + name);
  }
  return pages;
}

/// What the pattern's one group takes at each match.
Words captures(const std::string& text, const RE2& pattern) {
  Words found;
  re2::StringPiece rest(text);
  for (std::string capture; RE2::FindAndConsume(&rest, pattern, &capture);) found.push_back(capture);
  return found;
}

/// A built clone, with the files that the pages suppose a reader to have.
void furnish_working_folder() {
  fs::copy(in_source("examples"), "examples", fs::copy_options::recursive);
  fs::create_directory_symlink(SHOAL_BINARY_DIR, "build");
  write_text("books/one.txt", "a tale\n");
  write_text("logs/one.log", "a line\n");
  write_text("sales/may.csv", "city,price\nOslo,3\n");
  write_text("orders/may.csv", "shop,day,total\n1,2024-05-01,3\n");
  write_text("shops.csv", "shop,zip\n1,0150\n");
  write_text("graph.e", "1 2\n");
  write_text("graph.v", "1\n2\n");
  write_text("in.bin", std::string(24, '\0'));
  write_text("process", "#!/bin/sh\n");
  fs::permissions("process", fs::perms::owner_all);
}

/// Moves a script's daemons to free ports.
class FreePorts {
 public:
  std::string apply(std::string script) {
    if (!contains(script, "--listen"))
      RE2::GlobalReplace(&script, "shoal scheduler", "\\0 --listen 127.0.0.1:7400");
    for (const auto& address : captures(script, R"(--(?:listen|metrics)[ =](\S+))")) {
      REQUIRE_MESSAGE(address.starts_with("127.0.0.1:"),
                      "tests listen only on loopback; mark the block as not run");
      ports_.try_emplace(address);
    }
    for (const auto& [shown, port] : ports_)
      RE2::GlobalReplace(&script, RE2::QuoteMeta(shown) + "\\b", port.address());
    return script;
  }

 private:
  std::map<std::string, Port> ports_;
};

void run_shell_blocks(const Site& site, const ManualPage& page) {
  // A program that loads a sanitized SDK needs the same compiler and flags.
  std::string script = fmt::format(
      "set -ex -o pipefail\nexport HOME='{}' PATH='{}':$PATH CXX='{}' CXXFLAGS='{}'\n", site.aside("home"),
      fs::path(SHOAL_CMAKE).parent_path().string(), SHOAL_COMPILER, SHOAL_LINK_FLAGS);
  const auto printed_by = [&](const FencedBlock& block) {
    return site.aside(fmt::format("printed-{}", block.line));
  };
  for (const auto& block : page.blocks) {
    if (block.language == "sh" && !block.passed_over)
      script += fmt::format("{{\n{}}} >'{}'\n", block.text, printed_by(block));
  }
  FreePorts ports;
  const auto outcome = run_bash(site, ports.apply(script));
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  for (std::size_t index = 1; index < page.blocks.size(); ++index) {
    const auto& before = page.blocks[index - 1];
    const auto& block = page.blocks[index];
    if (block.language == "text" && block.follows_block && before.language == "sh" && !before.passed_over)
      CHECK(read_text(printed_by(before)) == block.text);
  }
}

bool is_passage_of_example(const std::string& text) {
  return std::ranges::any_of(fs::recursive_directory_iterator("examples"), [&](const fs::path& path) {
    return path.extension() == ".toml" && contains(read_text(path), text);
  });
}

void check_job_blocks(Site& site, const ManualPage& page) {
  for (const auto& block : page.blocks) {
    const bool is_job = contains(block.text, "[[stage]]") || contains(block.text, "[params]");
    if (block.language != "toml" || block.passed_over || !is_job || is_passage_of_example(block.text))
      continue;
    const auto outcome = site.shoal({"check", site.job_file(block.text)});
    CHECK_MESSAGE(outcome.status == 0, "line ", block.line, ": ", outcome.err);
  }
}

TEST_CASE("the manual's commands run and print what it shows, and its jobs are valid") {
  for (const std::string path : run_pages) {
    SUBCASE(path.c_str()) {
      Site site;
      furnish_working_folder();
      const ManualPage page(path);
      check_job_blocks(site, page);
      run_shell_blocks(site, page);
    }
  }
}

/// The options of each command.
std::map<std::string, Words> declared_options(const Site& site) {
  std::map<std::string, Words> options;
  for (const auto& name : command_names(site)) {
    auto words = words_of(name);
    words.emplace_back("--");
    options[name] = candidates_after(site, words);
  }
  return options;
}

/// Checks each `shoal …` in a shell's text, up to where another program's words begin.
void check_uses(const std::string& text, const std::map<std::string, Words>& declared) {
  static const RE2 use(R"((?m)(?:^|[|(&;] ?|bin/|^ +)shoal ([a-z](?:\\\n|"[^"]*"|'[^']*'|[^|&;)#\n])*))");
  for (const auto& line : captures(text, use)) {
    const auto words = words_of(line);
    const auto command = declared.find(words[0] == "user" ? "user " + words.at(1) : words[0]);
    REQUIRE_MESSAGE(command != declared.end(), "shoal ", line);
    for (const auto& option : captures(line.substr(0, line.find(" -- ")), R"(\s(--[a-z-]+))"))
      CHECK_MESSAGE(std::ranges::count(command->second, option) == 1, option, " in shoal ", line);
  }
}

TEST_CASE("the commands and options that the manual and the help show exist, and the manual names them all") {
  const Site site;
  const auto declared = declared_options(site);
  std::string manual;
  for (const auto& path : all_pages()) {
    CAPTURE(path);
    const ManualPage page(path);
    manual += page.prose;
    for (const auto& block : page.blocks) {
      if (block.language == "sh") check_uses(block.text, declared);
    }
  }
  const auto commands_page = ManualPage("docs/commands.md").prose;
  for (const auto& [name, options] : declared) {
    const auto help = site.output_of(words_of(name + " --help"));
    const auto examples = help.substr(help.find("\nExamples:\n"));
    CHECK_MENTIONS(examples, "shoal " + name);
    check_uses(examples, declared);
    CHECK_MESSAGE(contains(commands_page, '`' + name), name);
    for (const auto& option : options) CHECK_MESSAGE(contains(manual, option), name, " ", option);
  }
}

/// As GitHub makes them from headings.
Words anchors_of(const ManualPage& page) {
  auto anchors = captures(page.prose, R"((?m)^#+ (.*)$)");
  for (auto& anchor : anchors) {
    RE2::GlobalReplace(&anchor, R"([^\w -])", "");
    for (char& c : anchor) c = c == ' ' ? '-' : static_cast<char>(std::tolower(c));
  }
  return anchors;
}

TEST_CASE("the manual's links lead to files and headings that exist, and the README leads to every page") {
  std::set<std::string> in_readme{"README.md"};
  for (const auto& path : all_pages()) {
    auto prose = ManualPage(path).prose;
    RE2::GlobalReplace(&prose, "`[^`]*`", "code");
    for (const auto& link : captures(prose, R"(\]\(([^)\s]+)\))")) {
      if (contains(link, "://")) continue;
      INFO(path, " links to ", link);
      const auto hash = std::min(link.find('#'), link.size());
      const auto target = hash == 0 ? fs::path(path) : fs::path(path).parent_path() / link.substr(0, hash);
      if (path == "README.md") in_readme.insert(target);
      const bool exists = fs::exists(in_source(target));
      CHECK(exists);
      if (exists && hash < link.size())
        CHECK(std::ranges::count(anchors_of(ManualPage(target)), link.substr(hash + 1)) > 0);
    }
  }
  for (const auto& path : all_pages()) CHECK_MESSAGE(in_readme.contains(path), path);
}

}  // namespace
}  // namespace shoal::test
