#pragma once

#include <schema/plan.capnp.h>

#include "job/query.hpp"

namespace shoal::job {

void encode(const Options& pairs, capnp::List<msg::Pair>::Builder out);
Options decode_pairs(capnp::List<msg::Pair>::Reader in);
void encode(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out);
std::vector<std::string> decode_texts(capnp::List<capnp::Text>::Reader in);

void encode(const QueryStep& step, msg::Query::Builder out);
/// Throws an `invalid` error for an impossible value.
QueryStep decode(msg::Query::Reader in);

}  // namespace shoal::job
