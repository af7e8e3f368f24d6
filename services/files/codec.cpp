#include "files/codec.hpp"

#include "base/error.hpp"

namespace shoal::files {
namespace {

/// The schema's enumerations list their values in the same order as ours.
template <class Enum, class Wire>
Enum enum_up_to(Enum last, Wire wire) {
  if (static_cast<int>(wire) > static_cast<int>(last)) {
    fail(Fault::invalid,
         "the plan names a kind of output, compression or element that this version of Shoal does not know");
  }
  return static_cast<Enum>(wire);
}

void encode(const ViewSpec& spec, msg::ViewSpec::Builder out) {
  using Endian = msg::ViewSpec::Endian;
  if (spec.displacement) out.getDisplacement().setBytes(*spec.displacement);
  if (spec.etype) files::encode(*spec.etype, out.initEtype());
  if (spec.big_endian) out.setEndian(*spec.big_endian ? Endian::BIG : Endian::LITTLE);
  out.setExtent(spec.extent);
  auto blocks = out.initBlocks(spec.blocks.size());
  for (unsigned i = 0; i < blocks.size(); ++i) {
    blocks[i].setOffset(spec.blocks[i].offset);
    blocks[i].setLength(spec.blocks[i].length);
  }
  if (spec.tiles) out.getTiles().setCount(*spec.tiles);
  out.setShape(kj::arrayPtr(spec.shape.data(), spec.shape.size()));
  out.setStart(kj::arrayPtr(spec.start.data(), spec.start.size()));
  out.setCount(kj::arrayPtr(spec.count.data(), spec.count.size()));
}

void encode(const Views& views, msg::Views::Builder out) {
  auto specs = out.initSpecs(views.specs.size());
  for (unsigned i = 0; i < specs.size(); ++i) encode(views.specs[i], specs[i]);
  out.setOneATask(views.one_a_task);
}

ViewSpec::Sizes decode_sizes(capnp::List<std::uint64_t>::Reader in) {
  ViewSpec::Sizes sizes(in.size());
  for (unsigned i = 0; i < in.size(); ++i) sizes[i] = in[i];
  return sizes;
}

ViewSpec decode(msg::ViewSpec::Reader in) {
  using Endian = msg::ViewSpec::Endian;
  ViewSpec spec{.extent = in.getExtent(),
                .shape = decode_sizes(in.getShape()),
                .start = decode_sizes(in.getStart()),
                .count = decode_sizes(in.getCount())};
  if (in.getDisplacement().isBytes()) spec.displacement = in.getDisplacement().getBytes();
  if (in.hasEtype()) spec.etype = files::decode(in.getEtype());
  if (in.getEndian() != Endian::UNSTATED) spec.big_endian = in.getEndian() == Endian::BIG;
  for (const auto block : in.getBlocks()) spec.blocks.push_back({block.getOffset(), block.getLength()});
  if (in.getTiles().isCount()) spec.tiles = in.getTiles().getCount();
  return spec;
}

Views decode(msg::Views::Reader in) {
  Views views{.one_a_task = in.getOneATask()};
  const auto count = in.getSpecs().size();
  if (views.one_a_task ? count == 0 || count > max_views : count > 1) {
    fail(Fault::invalid, "{} views are impossible here", count);
  }
  for (const auto spec : in.getSpecs()) views.specs.push_back(decode(spec));
  return views;
}

}  // namespace

void encode(Element element, msg::Element::Builder out) {
  out.setKind(static_cast<msg::Element::Kind>(element.kind));
  out.setBytes(element.bytes);
  out.setBigEndian(element.big_endian);
}

void encode(const RecordFormat& format, msg::RecordFormat::Builder out) {
  out.setRecordBytes(format.record_bytes);
  out.setKeyBytes(format.key_bytes);
}

void encode(const Input& input, msg::FileInput::Builder out) {
  auto patterns = out.initPatterns(input.patterns.size());
  for (unsigned i = 0; i < patterns.size(); ++i) patterns.set(i, input.patterns[i]);
  out.setFormat(input.format);
  auto options = out.initOptions(input.options.size());
  for (unsigned i = 0; const auto& [name, value] : input.options) {
    options[i].setName(name);
    options[i++].setValue(value);
  }
  if (!input.views.empty()) encode(input.views, out.initViews());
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
  out.setOneHeader(output.one_header);
  if (!output.views.empty()) encode(output.views, out.initViews());
}

RecordFormat decode(msg::RecordFormat::Reader in) {
  const RecordFormat format{.record_bytes = in.getRecordBytes(), .key_bytes = in.getKeyBytes()};
  if (format.record_bytes > max_record_bytes || format.key_bytes > format.record_bytes) {
    fail(Fault::invalid, "a record of {} bytes with a key of {} is impossible", format.record_bytes,
         format.key_bytes);
  }
  return format;
}

Element decode(msg::Element::Reader in) {
  const Element element{enum_up_to(Element::Kind::floating, in.getKind()), in.getBytes(), in.getBigEndian()};
  if (!is_known(element)) fail(Fault::invalid, "an element of {} bytes is impossible", in.getBytes());
  return element;
}

Input decode(msg::FileInput::Reader in) {
  Input input{
      .format = in.getFormat().cStr(), .records = decode(in.getRecords()), .views = decode(in.getViews())};
  for (const auto pattern : in.getPatterns()) input.patterns.emplace_back(pattern.cStr());
  for (const auto option : in.getOptions())
    input.options.emplace(option.getName().cStr(), option.getValue().cStr());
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
                .overwrite = in.getOverwrite(),
                .one_header = in.getOneHeader(),
                .views = decode(in.getViews())};
  if (in.getCompression().isStated()) {
    output.compression = enum_up_to(Compression::zstd, in.getCompression().getStated());
  }
  return output;
}

}  // namespace shoal::files
