#include "programs/description.hpp"

#include <capnp/message.h>
#include <fcntl.h>
#include <poll.h>
#include <schema/message.capnp.h>
#include <schema/program.capnp.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/processes.hpp"
#include "base/text.hpp"
#include "base/transcript.hpp"
#include "base/units.hpp"
#include "files/codec.hpp"
#include "files/messages.hpp"

namespace shoal::programs {
namespace {

static_assert(sdk_version == msg::PROTOCOL_VERSION);

constexpr std::string_view version_prefix = "shoal protocol ";
constexpr int patience_seconds = 10;
constexpr std::size_t max_answer_bytes = 4 * mib;

template <class AnyOperator>
void encode_operator(const std::string& name, const AnyOperator& offered,
                     msg::Program::Operator::Builder out) {
  out.setName(name);
  auto options = out.initOptions(offered.options.size());
  for (unsigned i = 0; i < options.size(); ++i) options.set(i, offered.options[i]);
  files::encode(offered.output, out.initOutput());
  out.setGivesPairs(offered.gives_pairs);
}

template <class AnyOperator>
AnyOperator decode_operator(msg::Program::Operator::Reader in) {
  AnyOperator offered{.output = files::decode(in.getOutput()), .gives_pairs = in.getGivesPairs()};
  for (const auto option : in.getOptions()) offered.options.emplace_back(option.cStr());
  return offered;
}

void encode_program(const Program& program, msg::Program::Builder out) {
  auto operators = out.initOperators(program.operators.size() + program.gangs.size());
  unsigned next = 0;
  for (const auto& [name, offered] : program.operators) {
    encode_operator(name, offered, operators[next]);
    operators[next++].setReadsInput(offered.reads_input);
  }
  for (const auto& [name, offered] : program.gangs) {
    encode_operator(name, offered, operators[next]);
    auto inputs = operators[next++].initInputs(offered.inputs.size());
    for (unsigned i = 0; i < inputs.size(); ++i) {
      inputs[i].setName(offered.inputs[i].name);
      inputs[i].setRequired(offered.inputs[i].required);
    }
  }
  auto formats = out.initFormats(program.formats.size());
  for (unsigned i = 0; const auto& [name, format] : program.formats) formats.set(i++, name);
}

Description decode_program(msg::Program::Reader in) {
  Description description;
  for (const auto offered : in.getOperators()) {
    if (offered.isReadsInput()) {
      auto& streaming = description.operators[offered.getName()] =
          decode_operator<StreamingOperator>(offered);
      streaming.reads_input = offered.getReadsInput();
      continue;
    }
    auto& gang = description.gangs[offered.getName()] = decode_operator<GangOperator>(offered);
    gang.inputs.clear();
    for (const auto input : offered.getInputs())
      gang.inputs.push_back({input.getName(), input.getRequired()});
  }
  for (const auto format : in.getFormats()) description.formats.emplace_back(format.cStr());
  if (in.hasObjection()) description.objection = in.getObjection().cStr();
  return description;
}

/// Above the numbers that the child gets them under.
Fd raised(int fd) {
  constexpr std::string_view what = "cannot ask a program what it offers";
  const Fd low(checked(fd, what));
  return Fd(checked(::fcntl(fd, F_DUPFD_CLOEXEC, answer_fd + 1), what));
}

/// A file in memory that takes only so much, so that a program that prints on and on cannot fill the machine.
Fd answer_file() {
  Fd file = raised(::memfd_create("shoal-answer", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  checked(::ftruncate(file.get(), max_answer_bytes), "cannot make room for a program's answer");
  ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW);
  return file;
}

std::string written_to(const Fd& file) {
  std::string bytes(::lseek(file.get(), 0, SEEK_CUR), '\0');
  bytes.resize(read_at(file.get(), bytes, 0, "cannot read a program's answer"));
  return bytes;
}

/// Returns the program's answer, and how it ended.
std::pair<std::string, std::string> ask(std::vector<std::string> words) {
  const Fd nothing = raised(::open("/dev/null", O_RDWR | O_CLOEXEC));
  Transcript transcript;
  const Fd errors = raised(transcript.inlet.release());
  const Fd answered = answer_file();
  const pid_t pid = launch(
      {pointers_to(words).data(), environ, {nothing.get(), nothing.get(), errors.get(), answered.get()}});

  const Fd exit_signal = watch_exit(pid);
  pollfd exited{exit_signal.get(), POLLIN};
  // Once it has greeted, it may take as long over its options as it needs, to load a model perhaps.
  const bool in_time = TEMP_FAILURE_RETRY(::poll(&exited, 1, 1000 * patience_seconds)) > 0 ||
                       written_to(answered).starts_with(version_prefix);
  if (!in_time) kill_tree(pid);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  auto ending = in_time ? describe_exit(status) : fmt::format("gave no answer in {} s", patience_seconds);
  if (const auto said = take_waiting_text(transcript.outlet.get()); !said.empty())
    ending += fmt::format(" ({})", printable(said.substr(0, std::min<std::size_t>(said.find('\n'), 400))));
  return {written_to(answered), ending};
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

std::string greeting(std::uint32_t protocol_version) {
  return fmt::format("{}{}\n", version_prefix, protocol_version);
}

std::optional<std::string> version_problem(std::string_view of_program, std::string_view of_shoal) {
  if (of_program == of_shoal) return {};
  return fmt::format(
      "was built for version {} of Shoal's protocol, and this Shoal speaks version {}; build it again with "
      "this Shoal's SDK",
      printable(of_program), printable(of_shoal));
}

std::string answer(const Program& program, const std::string& operator_name, const Options& options) {
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<msg::Program>();
  encode_program(program, out);
  try {
    if (const auto found = program.operators.find(operator_name); found != program.operators.end()) {
      if (!found->second.prepare) fail(Fault::invalid, "the program has not set the operator's `prepare`");
      found->second.prepare(options);
    } else if (const auto gang = program.gangs.find(operator_name); gang != program.gangs.end()) {
      if (!gang->second.run) fail(Fault::invalid, "the program has not set the operator's `run`");
      if (gang->second.check) gang->second.check(options);
    }
  } catch (const std::exception& error) {
    out.setObjection(error.what());
  }
  std::string bytes;
  files::append_message(message, bytes);
  return bytes;
}

Description describe(const std::string& path, const std::string& operator_name, const Options& options) {
  std::vector<std::string> words{path, std::string(describe_flag), operator_name};
  for (const auto& [name, value] : options) words.insert(words.end(), {name, value});
  try {
    const auto [bytes, ending] = ask(std::move(words));
    const auto line_end = bytes.find('\n');
    // The loader and the shell both end so.
    if (bytes.empty() && ending.starts_with(describe_exit(W_EXITCODE(127, 0))))
      fail(Fault::invalid, "{} could not start: it {}", quote(path), ending);
    if (!bytes.starts_with(version_prefix) || line_end == std::string::npos) {
      fail(Fault::invalid,
           "{} did not answer as a Shoal program: it {}; link it to Shoal::sdk and call "
           R"(shoal::serve in its main, or run it with "command")",
           quote(path), ending);
    }
    const auto version = bytes.substr(version_prefix.size(), line_end - version_prefix.size());
    if (const auto problem = version_problem(version, std::to_string(sdk_version)))
      fail(Fault::invalid, "{} {}", quote(path), *problem);
    if (line_end + 1 == bytes.size())
      fail(Fault::invalid, "{} was asked what it offers and to check its options, and {}", quote(path),
           ending);
    const auto aligned = files::aligned_copy(std::string_view(bytes).substr(line_end + 1));
    return decode_program(capnp::FlatArrayMessageReader(aligned).getRoot<msg::Program>());
  } catch (const kj::Exception&) {
    fail(Fault::invalid, "the answer of {} about what it offers is damaged", quote(path));
  } catch (const Error& error) {
    throw Error(Fault::invalid, error.what());
  }
}

void fail_to_find(std::string_view called) {
  if (const auto prefix = step_name({}); called.starts_with(prefix)) called.remove_prefix(prefix.size());
  fail(Fault::invalid,
       "the program on this worker has no operator {}; it is not the one that the job was checked with",
       quote(called));
}

}  // namespace shoal::programs
