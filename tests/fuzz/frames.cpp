// What other processes send: frames and their messages, blocks, batches of columns, and the headers of gangs.
#include <fmt/core.h>

#include <deque>

#include "blocks/block.hpp"
#include "files/first_row.hpp"
#include "fuzz/plans.hpp"
#include "fuzz/sinks.hpp"
#include "groups/peer.hpp"
#include "job/job_file.hpp"
#include "job/planner.hpp"
#include "job/validate.hpp"
#include "operators/catalog.hpp"
#include "operators/weighted.hpp"
#include "protocol/control_codec.hpp"
#include "protocol/data_codec.hpp"
#include "protocol/plan_codec.hpp"
#include "records/column_batch.hpp"
#include "wire/framing.hpp"

namespace shoal::fuzz {
namespace {

using blocks::Frame;

/// Gives its bytes a few at a time, and has none ready in between.
class Trickle final : public wire::Stream {
 public:
  Trickle(std::string_view bytes, std::size_t step) : Stream(Fd()), rest_(bytes), step_(step) {}

  wire::Transfer read(std::span<char> into) override {
    if (rest_.empty()) return {wire::Progress::closed};
    if (std::exchange(stalls_, !stalls_)) return {wire::Progress::wants_read};
    const std::size_t bytes = rest_.copy(into.data(), std::min(into.size(), step_));
    rest_.remove_prefix(bytes);
    return {wire::Progress::done, bytes};
  }
  wire::Transfer write(std::span<const std::string_view> /*pieces*/) override {
    return {wire::Progress::closed};
  }
  [[nodiscard]] bool has_pending_input() const override { return false; }

 private:
  std::string_view rest_;
  std::size_t step_;
  bool stalls_ = false;
};

/// As its receiver would.
void decode_message(const Frame& frame) {
  using namespace protocol;
  switch (frame->which()) {
    case msg::Message::SUBMIT: {
      const job::Plan plan = decode_plan(frame->getSubmit().getPlan());
      job::validate(plan);
      return check_plan(plan);
    }
    case msg::Message::HELLO:
      return void(decode_offer(frame->getHello()));
    case msg::Message::STAGE:
      decode_assignment({}, frame->getStage());
      return void(open_input({}, frame->getStage()));
    case msg::Message::CARD:
      return void(decode(frame->getCard()));
    case msg::Message::TRUST:
      return void(decode(frame->getTrust()));
    case msg::Message::PUBLISH:
      return void(decode(frame->getPublish()));
    case msg::Message::FETCH:
      return void(decode(frame->getFetch()));
    case msg::Message::FETCHED: {
      const auto& pieces = frame.attachment().pieces;
      const blocks::Piece landed{.bytes = pieces.empty() ? 0 : pieces.front().size()};
      for (const auto& part : decode_fetched(frame->getFetched(), landed, 4).parts)
        require(part.blocks.offset + part.blocks.bytes <= landed.bytes,
                "fetched blocks lie in the attachment");
      return;
    }
    default:
      decode_journal_entry(frame);
  }
}

const blocks::Arenas& arenas() {
  static const blocks::Arenas stock;
  return stock;
}

void parse_stream(Bytes input) {
  const std::size_t step = 1 + input.choose(255);
  Trickle stream(input.rest, step);
  wire::FrameReader reader(arenas(), 64 * kib);
  for (Frame frame;;) {
    const auto progress = reader.read(stream, frame);
    if (progress == wire::Progress::closed) return;
    if (progress == wire::Progress::done) decode_message(frame);
  }
}

/// One message, whose sizes are put right so that a mutation may change its length.
void parse_message(Bytes input) {
  const blocks::FrameSizes sizes{.message_bytes = static_cast<std::uint32_t>(input.rest.size())};
  decode_message(Frame::copy_of(arenas(), bytes_of(sizes).append(input.rest)));
}

Seeds sample_messages() {
  const Lease lease{LeaseId{5}, {JobId{1}, 2}, WorkerId{3}, {0, 4}, 1};
  const std::vector<blocks::OutputName> outputs{{lease.id, 0}, {lease.id, 2}};
  const auto built = [](Frame::Fill fill) { return Frame::encode(arenas(), 0, fill); };
  std::vector<Frame> frames{
      protocol::encode_hello(arenas(), {WorkerId{3}, "w", "h:1", {{"cpu", 2}}, {{"zone", "a"}}}, {}, {lease},
                             {1}),
      protocol::encode(arenas(), worker::ReportEnd{.lease = lease, .cause = "it died"}),
      protocol::encode(arenas(), wire::Trust{2, {7, 8}}),
      protocol::encode_moved(arenas(), {lease.stage, outputs, WorkerId{3}, WorkerId{4}}),
      protocol::encode_printed(arenas(), JobId{1}, {1, 2, 3, lease.id}),
      protocol::encode_fetch(arenas(), 9, {.stage = lease.stage, .outputs = outputs}),
      built([](auto out) { out.initFetched().initOutputBytes(2); }),
      built([](auto out) { out.initPublish().initEntries(2); }),
      built([](auto out) { out.initCard().initBytes(16); }),
      built([](auto out) { out.initReport().initRefinement().initSteps(2); }),
      built([](auto out) { out.initStage().initSources(1)[0].initOutputs(2); })};
  for (const std::string& text : sample_jobs()) {
    const auto plan = job::make_plan(job::read_job(put_file("job.toml", text)), operators::catalog(), false);
    frames.push_back(built([&](auto out) { protocol::encode(plan, out.initSubmit().initPlan()); }));
  }
  Seeds seeds;
  for (const Frame& frame : frames) seeds.emplace_back(frame.bytes().substr(sizeof(blocks::FrameSizes)));
  return seeds;
}

std::string sample_stream() {
  const Frame frame = Frame::encode(
      arenas(), 0, [](auto out) { out.initFetched().initOutputBytes(1).set(0, 8); }, {{"8 bytes."}});
  return fmt::format("\x02{0}8 bytes.{0}8 bytes.", frame.bytes());
}

void parse_blocks(Bytes input) {
  const Copy copy(input.rest, 0);
  for (auto rest = copy.view(); !rest.empty();) {
    const auto before = rest.size();
    const std::string payload(blocks::take_block(rest).payload);
    require(rest.size() < before && payload.size() <= before - rest.size(), "a block holds its payload");
  }
}

std::string sample_block() {
  std::string block(2 * blocks::header_bytes, 'a');
  block.resize(blocks::seal_block(block.data(), 13, {.task = 2}));
  return block;
}

void parse_column_batch(Bytes input) {
  const std::size_t columns = 1 + input.choose(6);
  const Copy copy(input.rest, 0);
  const records::ColumnBatch batch(copy.view(), columns);
  Kept printed;
  records::Writer writer(printed, kib);
  batch.print(writer, [](char* /*begin*/, char* end, char /*delimiter*/) { return end; });
  writer.flush();
  require(std::cmp_greater_equal(std::ranges::count(printed.bytes, '\n'), batch.rows()),
          "each row is printed");
}

std::string sample_column_batch() {
  records::BatchBuilder builder;
  builder.start(2);
  std::ranges::fill(builder.add_numbers<bool>(), true);
  std::ranges::fill(builder.add_numbers<std::int32_t>(), -7);
  std::ranges::fill(builder.add_numbers<std::int64_t>(), 12'345'678);
  std::ranges::fill(builder.add_numbers<float>(), 0.5F);
  std::ranges::fill(builder.add_numbers<double>(), 1e100);
  builder.add_fields({std::array{1U, 3U}, "abc"});
  return "\x05" + std::string(builder.bytes());
}

void parse_samples_of_keys(Bytes input) {
  operators::WeightedList again;
  const operators::WeightedList list(input.rest);
  for (const auto item : list.items()) again.add(item);
  require(again.bytes() == input.rest, "a weighted list has one encoding");
}

std::string sample_of_keys() {
  operators::WeightedList list;
  list.add({"key", 3});
  list.add({"", 1});
  return std::string(list.bytes());
}

void parse_first_row(Bytes input) {
  require(files::decode_first_row(input.rest).text.size() <= input.rest.size(),
          "a first row lies in its file");
}

/// Plays the input as headers, and gives each the payload that it is owed.
class HeaderPlayer final : public groups::Link {
 public:
  explicit HeaderPlayer(Bytes input) : input_(input) {}

  bool flush() override {
    while (sending()) finish_sending();
    return false;
  }
  bool receive(Listener& listener) override {
    if (input_.rest.empty()) return false;
    take_header(listener, input_.take<groups::Header>());
    if (incoming_) take_payload(listener, std::string(incoming_->bytes, 'x'));
    return true;
  }
  [[nodiscard]] int socket() const override { return -1; }
  void close() override {}

 private:
  Bytes input_;
};

void parse_gang_headers(Bytes input) {
  using groups::Transfer;
  static const auto pool = std::make_shared<groups::Pool>(0, 1, mib);
  groups::Mailroom room(0, 2, pool);
  // That of a large gang, so that its limits are soon reached.
  room.window_bytes = 32 * kib;
  std::vector<char> small(24);
  std::vector<char> large(16 * kib);
  std::deque<Transfer> transfers;
  groups::Peer peer(room, 1, {.link = std::make_unique<HeaderPlayer>(input)});
  const auto transfer = [&](Transfer::Role role, std::vector<char>& memory) -> Transfer& {
    auto& added = transfers.emplace_back(role, 1, groups::Region::of(memory.data(), memory.size()));
    added.frame.header.bytes = memory.size();
    return added;
  };
  peer.send(transfer(Transfer::Role::send, large));
  peer.receive(transfer(Transfer::Role::receive, small));
  Transfer& collective = transfer(Transfer::Role::receive, small);
  collective.frame.header.signature.kind = GroupCall::Kind::barrier;
  peer.receive(collective);
  while (peer.poll()) continue;
  peer.check_probe();
  peer.receive(transfer(Transfer::Role::receive, large));
}

Seeds sample_gang_headers() {
  using enum groups::Header::Kind;
  const auto header = bytes_of<groups::Header>;
  return {
      header({.kind = tiny, .bytes = 8}) + header({.kind = eager, .bytes = 100}) + header({.kind = credit}),
      header({.kind = offer, .bytes = 24}) + header({.kind = data, .bytes = 24}) + header({.kind = inquiry})};
}

}  // namespace

Target frame_parsers() {
  return {{'s', parse_stream, {sample_stream()}},
          {'m', parse_message, sample_messages()},
          {'b', parse_blocks, {sample_block() + sample_block()}},
          {'c', parse_column_batch, {sample_column_batch()}},
          {'w', parse_samples_of_keys, {sample_of_keys()}},
          {'r', parse_first_row, {files::encode_first_row({4, 9, "a,b\n"})}},
          {'g', parse_gang_headers, sample_gang_headers()}};
}

}  // namespace shoal::fuzz
