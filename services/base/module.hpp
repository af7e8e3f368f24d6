#pragma once

#include <atomic>
#include <string>

namespace shoal {

/// A shared library that is loaded at run time, and stays. Linking one takes milliseconds, which most
/// commands need not spend.
class Library {
 public:
  /// `need` starts the error, and says what is missing.
  Library(const std::string& file, std::string need);

  [[nodiscard]] void* find(const char* symbol) const;
  /// Null if it has none.
  [[nodiscard]] void* find_optional(const char* symbol) const;

 private:
  void* handle_;
  std::string need_;
};

/// Loads one of the program's own modules, and finds its entry.
void* load_module(const char* file, const char* entry);

/// Is called like a function of a library, which it loads with the first call.
template <class Function>
class Imported {
 public:
  constexpr Imported(const Library& (*library)(), const char* symbol) : library_(library), symbol_(symbol) {}

  // NOLINTNEXTLINE(google-explicit-constructor): a call converts it
  operator Function*() const {
    if (found_ == nullptr) found_ = reinterpret_cast<Function*>(library_().find(symbol_));
    return found_;
  }

 private:
  const Library& (*library_)();
  const char* symbol_;
  mutable std::atomic<Function*> found_ = nullptr;
};

}  // namespace shoal
