#include "files/codec.hpp"

#include "base/error.hpp"

namespace shoal::files {
namespace {

/// The schema's enumerations list their values in the same order as ours.
template <class Enum, class Wire>
Enum enum_up_to(Enum last, Wire wire) {
  if (static_cast<int>(wire) > static_cast<int>(last)) {
    fail(Fault::invalid, "the plan names a format or compression that this version of Shoal does not know");
  }
  return static_cast<Enum>(wire);
}

}  // namespace

void encode(const RecordFormat& format, msg::RecordFormat::Builder out) {
  out.setRecordBytes(format.record_bytes);
  out.setKeyBytes(format.key_bytes);
}

void encode(const Input& input, msg::FileInput::Builder out) {
  auto patterns = out.initPatterns(input.patterns.size());
  for (unsigned i = 0; i < patterns.size(); ++i) patterns.set(i, input.patterns[i]);
  if (input.format) out.getFormat().setStated(static_cast<msg::FileFormat>(*input.format));
  encode(input.records, out.initRecords());
  if (input.split.rule == Split::Rule::size) out.getSplit().setSizeBytes(input.split.size_bytes);
  if (input.split.rule == Split::Rule::file) out.getSplit().setFile();
}

void encode(const SplitGoal& goal, msg::SplitGoal::Builder out) {
  out.setTasks(goal.tasks);
  out.setForCommand(goal.for_command);
}

void encode(const Output& output, msg::FileOutput::Builder out) {
  out.setKind(static_cast<msg::FileOutput::Kind>(output.kind));
  out.setPath(output.path);
  out.setOverwrite(output.overwrite);
  if (output.compression) out.getCompression().setStated(static_cast<msg::Compression>(*output.compression));
}

RecordFormat decode(msg::RecordFormat::Reader in) {
  const RecordFormat format{.record_bytes = in.getRecordBytes(), .key_bytes = in.getKeyBytes()};
  if (format.record_bytes > max_record_bytes || format.key_bytes > format.record_bytes) {
    fail(Fault::invalid, "a record of {} bytes with a key of {} is impossible", format.record_bytes,
         format.key_bytes);
  }
  return format;
}

Input decode(msg::FileInput::Reader in) {
  Input input{.records = decode(in.getRecords())};
  for (const auto pattern : in.getPatterns()) input.patterns.emplace_back(pattern.cStr());
  if (in.getFormat().isStated()) input.format = enum_up_to(Format::bytes, in.getFormat().getStated());
  if (input.records.fixed() != (input.format == Format::fixed)) {
    fail(Fault::invalid, "record_bytes and format = \"fixed\" go together");
  }
  if (in.getSplit().isFile()) input.split.rule = Split::Rule::file;
  if (in.getSplit().isSizeBytes()) {
    input.split = {.rule = Split::Rule::size, .size_bytes = in.getSplit().getSizeBytes()};
    if (input.split.size_bytes == 0) fail(Fault::invalid, "a split must be at least 1 byte");
  }
  return input;
}

SplitGoal decode(msg::SplitGoal::Reader in) {
  return {.tasks = in.getTasks(), .for_command = in.getForCommand()};
}

Output decode(msg::FileOutput::Reader in) {
  Output output{.kind = enum_up_to(Output::Kind::file, in.getKind()),
                .path = in.getPath().cStr(),
                .overwrite = in.getOverwrite()};
  if (in.getCompression().isStated()) {
    output.compression = enum_up_to(Compression::zstd, in.getCompression().getStated());
  }
  return output;
}

}  // namespace shoal::files
