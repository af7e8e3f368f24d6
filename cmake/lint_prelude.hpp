#pragma once

// Cap'n Proto 0.9 compares a C string with a `kj::StringPtr` in a way that Clang 19 finds ambiguous in C++20.
// scripts/lint puts these exact matches before every unit.
namespace kj {
class StringPtr;
bool operator==(const char*, const StringPtr&);
bool operator!=(const char*, const StringPtr&);
}  // namespace kj
