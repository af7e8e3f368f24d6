#include "files/compression.hpp"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <new>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"

namespace shoal::files {
namespace {

/// Runs one of ISA-L's two state machines, which name their cursors alike.
template <class State>
int run_isal(int (*run)(State*), State& state, std::string_view& input, std::span<char>& output) {
  // ISA-L counts in 32 bits, and does not write to its input.
  const auto offered = std::min(input.size(), gib);
  assert(output.size() <= gib);
  state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
  state.avail_in = offered;
  state.next_out = reinterpret_cast<std::uint8_t*>(output.data());
  state.avail_out = output.size();
  const int result = run(&state);
  // After an error, its counts may have wrapped around.
  input.remove_prefix(offered - std::min<std::size_t>(state.avail_in, offered));
  output = output.last(std::min<std::size_t>(state.avail_out, output.size()));
  return result;
}

class GzipPacker final : public Coder {
 public:
  void begin_member() override {
    isal_deflate_init(&state_);
    state_.gzip_flag = IGZIP_GZIP;
    state_.level = 2;
    state_.level_buf = tables_.data();
    state_.level_buf_size = tables_.size();
  }

  bool step(std::string_view& input, std::span<char>& output, bool last) override {
    state_.end_of_stream = last ? 1 : 0;
    if (const int result = run_isal(isal_deflate, state_, input, output); result != COMP_OK) {
      fail(Fault::failed, "gzip compression failed with code {}", result);
    }
    return state_.internal_state.state == ZSTATE_END;
  }

 private:
  isal_zstream state_{};
  alignas(64) std::array<std::uint8_t, ISAL_DEF_LVL2_DEFAULT> tables_{};
};

class GzipUnpacker final : public Coder {
 public:
  void begin_member() override {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in_header_ = true;
  }

  bool step(std::string_view& input, std::span<char>& output, bool /*last*/) override {
    if (std::exchange(in_header_, false)) skip_header(input);
    const int result = run_isal(isal_inflate, state_, input, output);
    if (result == ISAL_INCORRECT_CHECKSUM) fail(Fault::failed, "the checksum is wrong");
    if (result != ISAL_DECOMP_OK) fail(Fault::failed, "the compressed data is invalid");
    return state_.block_state == ISAL_BLOCK_FINISH;
  }

 private:
  /// As RFC 1952 lays it out. ISA-L 2.30 would refuse a header that has a checksum.
  static void skip_header(std::string_view& input) {
    enum Flag { checksum = 2, extra = 4, name = 8, comment = 16 };
    const auto take = [&](std::size_t count) {
      if (count > input.size()) fail(Fault::failed, "a header is cut short");
      const auto* taken = reinterpret_cast<const std::uint8_t*>(input.data());
      input.remove_prefix(count);
      return taken;
    };
    if (!input.starts_with("\x1f\x8b\x08")) fail(Fault::failed, "no gzip header is here");
    const unsigned flags = take(10)[3];
    if ((flags & extra) != 0) {
      const auto* length = take(2);
      take(length[0] + 256 * length[1]);
    }
    for (const auto text : {name, comment}) {
      if ((flags & text) != 0) take(std::min(input.find('\0'), input.size()) + 1);
    }
    if ((flags & checksum) != 0) take(2);
  }

  inflate_state state_{};
  bool in_header_ = true;
};

/// Runs one of zstd's two state machines, which return 0 at the end of a frame.
template <class Run>
bool run_zstd(std::string_view& input, std::span<char>& output, Run run) {
  ZSTD_inBuffer in{input.data(), input.size(), 0};
  ZSTD_outBuffer out{output.data(), output.size(), 0};
  const std::size_t result = run(&out, &in);
  if (ZSTD_isError(result) != 0) fail(Fault::failed, "zstd says \"{}\"", ZSTD_getErrorName(result));
  input.remove_prefix(in.pos);
  output = output.subspan(out.pos);
  return result == 0;
}

class ZstdPacker final : public Coder {
 public:
  ZstdPacker() {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  }
  ~ZstdPacker() override { ZSTD_freeCCtx(context_); }

  void begin_member() override { ZSTD_CCtx_reset(context_, ZSTD_reset_session_only); }

  bool step(std::string_view& input, std::span<char>& output, bool last) override {
    const bool flushed = run_zstd(input, output, [&](auto* out, auto* in) {
      return ZSTD_compressStream2(context_, out, in, last ? ZSTD_e_end : ZSTD_e_continue);
    });
    return last && flushed;
  }

 private:
  ZSTD_CCtx* context_ = ZSTD_createCCtx();
};

class ZstdUnpacker final : public Coder {
 public:
  ZstdUnpacker() {
    if (context_ == nullptr) throw std::bad_alloc();
    // `zstd --long` makes windows beyond the library's default limit.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }
  ~ZstdUnpacker() override { ZSTD_freeDCtx(context_); }

  void begin_member() override { ZSTD_DCtx_reset(context_, ZSTD_reset_session_only); }

  bool step(std::string_view& input, std::span<char>& output, bool /*last*/) override {
    return run_zstd(input, output,
                    [&](auto* out, auto* in) { return ZSTD_decompressStream(context_, out, in); });
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

}  // namespace

std::unique_ptr<Coder> make_packer(Compression compression) {
  assert(compression != Compression::none);
  if (compression == Compression::gzip) return std::make_unique<GzipPacker>();
  return std::make_unique<ZstdPacker>();
}

std::unique_ptr<Coder> make_unpacker(Compression compression) {
  assert(compression != Compression::none);
  if (compression == Compression::gzip) return std::make_unique<GzipUnpacker>();
  return std::make_unique<ZstdUnpacker>();
}

}  // namespace shoal::files
