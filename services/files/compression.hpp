#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "files/spec.hpp"

/// gzip and zstd behind one interface. A file is a series of members, which zstd calls frames.
namespace shoal::files {

/// Packs or unpacks one member after another.
class Coder {
 public:
  Coder() = default;
  virtual ~Coder() = default;
  Coder(const Coder&) = delete;
  Coder& operator=(const Coder&) = delete;

  virtual void begin_member() = 0;

  /// Works until the input is used up or the output is full, and takes what it used off the front of both.
  /// `last` tells a packer that the member's input ends here. Returns true once the member is complete.
  /// An unpacker throws an `Error` that says what is damaged.
  virtual bool step(std::string_view& input, std::span<char>& output, bool last) = 0;
};

std::unique_ptr<Coder> make_packer(Compression compression);

/// Each member's header must lie whole in the input of its first step.
std::unique_ptr<Coder> make_unpacker(Compression compression);

}  // namespace shoal::files
