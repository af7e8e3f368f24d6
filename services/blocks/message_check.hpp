#pragma once

#include <capnp/common.h>

namespace shoal::blocks {

/// Follows every pointer of a `msg::Message` as its type, since a bad one throws only when it is read. Throws
/// a `kj::Exception` for the first that is bad.
void check_message(kj::ArrayPtr<const capnp::word> segment);

}  // namespace shoal::blocks
