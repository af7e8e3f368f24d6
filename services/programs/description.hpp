#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/program.hpp"

/// Users' programs, and the questions that Shoal asks them.
namespace shoal::programs {

/// `PROGRAM --shoal-describe [OPERATOR NAME VALUE…]` answers on this descriptor, so that the program may
/// print what it likes.
inline constexpr std::string_view describe_flag = "--shoal-describe";
inline constexpr int answer_fd = 3;

/// A `Program` without its functions.
struct Description {
  decltype(Program::operators) operators;
  GangRegistry gangs;
  std::vector<std::string> formats;
  /// What the program has against the options that it was asked about.
  std::optional<std::string> objection;
};

/// The first line of a program's answer, which every version can read.
std::string greeting(std::uint32_t protocol_version);

/// Nothing if a program and Shoal speak one version of the protocol. Otherwise it follows the program's name.
std::optional<std::string> version_problem(std::string_view of_program, std::string_view of_shoal);

/// The rest of the answer. It runs the program's own check of the options.
std::string answer(const Program& program, const std::string& operator_name, const Options& options);

/// Runs the program to ask it. Throws an `invalid` error if it cannot be started, is not linked to the SDK,
/// or speaks another version of the protocol.
Description describe(const std::string& path, const std::string& operator_name, const Options& options);

/// A list that ends in a null, as `exec` takes it.
std::vector<char*> pointers_to(std::vector<std::string>& words);

/// What a plan calls one of a program's streaming operators, so that it never hides a built-in step.
inline std::string step_name(const std::string& operator_name) { return "program." + operator_name; }

/// For an operator that a plan calls, and an executor lacks.
[[noreturn]] void fail_to_find(std::string_view called);

}  // namespace shoal::programs
