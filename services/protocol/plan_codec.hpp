#pragma once

#include <cstddef>

#include "job/plan.hpp"
#include "job/query_codec.hpp"
#include "resources/named.hpp"
#include "schema/plan.capnp.h"

/// Plans, to and from messages. Decoding throws an `invalid` error for a value that has no meaning; whether
/// the stages fit together is for `job::validate`.
namespace shoal::protocol {

/// Stages, steps, inputs, arguments, variables and so on, in all.
inline constexpr std::size_t max_plan_items = 4'000'000;

void encode(const job::Plan& plan, msg::Plan::Builder out);
job::Plan decode_plan(msg::Plan::Reader in);

void encode(const job::Stage& stage, msg::PlanStage::Builder out);
job::Stage decode_stage(msg::PlanStage::Reader in);

using job::decode_pairs;
using job::decode_texts;
using job::encode;

// Each `out` already has the size of what it is to hold: `encode(labels, message.initLabels(labels.size()))`.
void encode(const NamedResources& resources, capnp::List<msg::NamedAmount>::Builder out);

NamedResources decode_resources(capnp::List<msg::NamedAmount>::Reader in);

}  // namespace shoal::protocol
