#include "job/query_codec.hpp"

#include "base/error.hpp"
#include "files/codec.hpp"
#include "job/plan.hpp"

namespace shoal::job {

void encode(const Options& pairs, capnp::List<msg::Pair>::Builder out) {
  unsigned index = 0;
  for (const auto& [name, value] : pairs) {
    auto pair = out[index++];
    pair.setName(name);
    pair.setValue(value);
  }
}

Options decode_pairs(capnp::List<msg::Pair>::Reader in) {
  Options pairs;
  for (const auto pair : in) pairs.emplace(pair.getName().cStr(), pair.getValue().cStr());
  return pairs;
}

void encode(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, texts[i]);
}

std::vector<std::string> decode_texts(capnp::List<capnp::Text>::Reader in) {
  std::vector<std::string> texts;
  for (const auto text : in) texts.emplace_back(text.cStr());
  return texts;
}

void encode(const QueryStep& step, msg::Query::Builder out) {
  const Query& query = step.query;
  out.setStep(step.number);
  out.setText(query.text);
  encode(query.parameters, out.initParameters(query.parameters.size()));
  out.setTasks(query.tasks);
  out.setPerPartition(query.per_partition);
  out.setResult(static_cast<msg::Query::Result>(query.result));
  out.setInOnePiece(query.in_one_piece);
  encode(query.hash_key, out.initHashKey(query.hash_key.size()));
  encode(query.sort_key, out.initSortKey(query.sort_key.size()));
  auto tables = out.initTables(query.tables.size());
  for (unsigned i = 0; i < tables.size(); ++i) {
    const Table& table = query.tables[i];
    tables[i].setName(table.name);
    files::encode(table.input, tables[i].initInput());
    encode(table.values, tables[i].initValues(table.values.size()));
    encode(table.types, tables[i].initTypes(table.types.size()));
    tables[i].setBroadcast(table.broadcast);
  }
}

QueryStep decode(msg::Query::Reader in) {
  if (in.getResult() > msg::Query::Result::PARQUET || in.getTables().size() > max_physical_stages) {
    fail(Fault::invalid, "the plan has a query that this version of Shoal cannot run");
  }
  Query query{.text = in.getText(),
              .parameters = decode_pairs(in.getParameters()),
              .tasks = in.getTasks(),
              .per_partition = in.getPerPartition(),
              .result = static_cast<Query::Result>(in.getResult()),
              .in_one_piece = in.getInOnePiece(),
              .hash_key = decode_texts(in.getHashKey()),
              .sort_key = decode_texts(in.getSortKey())};
  for (const auto table : in.getTables()) {
    query.tables.push_back({table.getName(), files::decode(table.getInput()), decode_pairs(table.getValues()),
                            decode_pairs(table.getTypes()), table.getBroadcast()});
  }
  return {std::move(query), in.getStep()};
}

}  // namespace shoal::job
