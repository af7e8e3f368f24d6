#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "shoal/group.hpp"

namespace shoal {

/// `Window`, without its type.
class UntypedWindow {
 public:
  UntypedWindow(UntypedWindow&& other) noexcept;
  UntypedWindow& operator=(UntypedWindow&& other) noexcept;

  /// How many elements a rank shows.
  [[nodiscard]] std::uint64_t size(Rank rank) const;

  /// Collective. Completes every rank's puts, gets and accumulates since the last fence.
  void fence();

 protected:
  /// `number` is set if the elements are numbers.
  UntypedWindow(const Group& group, WriteMemory shown, std::optional<Element> number);
  ~UntypedWindow();

  void put(ReadMemory data, Rank target, std::uint64_t offset);
  void get(WriteMemory into, Rank target, std::uint64_t offset);
  void accumulate(ReadMemory data, Rank target, std::uint64_t offset, Reduce how, Element element);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// An array on each rank that the others read and write with no call of its own. Offsets count elements.
///
/// Between two fences, an element may be read by many, or put by one, or accumulated by many; the owner's own
/// reads and writes count among these. Accumulates apply in the order of their ranks, so the result has the
/// same bits in every run. A `PoolBuffer` is put and got directly by ranks on the same worker.
template <class Value>
class Window : public UntypedWindow {
 public:
  /// Collective, and counts as the first fence. The array must stay until the last. All ranks have the same
  /// `Value`.
  Window(const Group& group, std::span<Value> shown) : UntypedWindow(group, shown, number()) {}

  /// `data` may be changed as soon as this returns, as with `accumulate`.
  void put(std::span<const Value> data, Rank target, std::uint64_t offset) {
    UntypedWindow::put(data, target, offset);
  }
  /// `into` is filled by the end of the next fence.
  void get(std::span<Value> into, Rank target, std::uint64_t offset) {
    UntypedWindow::get(into, target, offset);
  }
  void accumulate(std::span<const Value> data, Rank target, std::uint64_t offset, Reduce how) {
    UntypedWindow::accumulate(data, target, offset, how, Reduction::element_of<Value>());
  }

 private:
  static std::optional<Element> number() {
    if constexpr (std::is_arithmetic_v<Value> && sizeof(Value) <= 8) return Reduction::element_of<Value>();
    return {};
  }
};

}  // namespace shoal
