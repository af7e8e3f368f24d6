#pragma once

#include "files/spec.hpp"
#include "schema/files.capnp.h"

/// The values of spec.hpp, to and from messages. Decoding throws an `invalid` error for an impossible value.
namespace shoal::files {

void encode(const RecordFormat& format, msg::RecordFormat::Builder out);
void encode(Element element, msg::Element::Builder out);
void encode(const Input& input, msg::FileInput::Builder out);
void encode(const SplitGoal& goal, msg::SplitGoal::Builder out);
void encode(const Output& output, msg::FileOutput::Builder out);

RecordFormat decode(msg::RecordFormat::Reader in);
Element decode(msg::Element::Reader in);
Input decode(msg::FileInput::Reader in);
SplitGoal decode(msg::SplitGoal::Reader in);
Output decode(msg::FileOutput::Reader in);

}  // namespace shoal::files
