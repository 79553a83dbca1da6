#include "connectors/postgres/client/queries.h"

#include "base/failure.h"

namespace floodmark::postgres {

Settings transaction_settings(const Context& context, Purpose purpose) {
  const auto lock_timeout = std::clamp<std::int64_t>(context.lock_timeout.count(), 1, INT32_MAX);
  Settings settings = {{"TimeZone", "UTC"},
                       {"DateStyle", "ISO, YMD"},
                       {"IntervalStyle", "postgres"},
                       {"extra_float_digits", "3"},
                       {"bytea_output", "hex"},
                       {"standard_conforming_strings", "on"},
                       {"idle_in_transaction_session_timeout", "0"},
                       {"lock_timeout", std::to_string(lock_timeout)}};
  // With row_security off, a policy that would hide a destination's rows is an error instead.
  purpose == Purpose::kWrite ? settings.emplace_back("row_security", "off")
                             : settings.emplace_back("transaction_read_only", "on");
  return settings;
}

std::string set_locally(const Settings& settings) {
  Names statements;
  for (const auto& [name, value] : settings)
    statements.push_back(fmt::format("SET LOCAL {} = {}", name, dialect().text_literal(value)));
  return join(statements, "; ");
}

std::vector<std::vector<Row>> Queries::query_all(const Bundle& bundle) {
  std::vector<std::vector<Row>> answers;
  if (!bundle.before.empty()) perform(bundle.before);
  for (const std::string& sql : bundle.queries)
    answers.push_back(query(with_values(sql, bundle.values)));
  if (!bundle.after.empty()) perform(bundle.after);
  return answers;
}

std::string Queries::with_values(const std::string& sql, const Names& values) {
  if (values.empty()) return sql;
  const Names pieces = split(sql, '$');
  std::string whole = pieces.at(0);
  for (std::size_t i = 1; i < pieces.size(); ++i)
    whole += dialect().text_literal(values.at(pieces[i].at(0) - '1')) + pieces[i].substr(1);
  return whole;
}

}  // namespace floodmark::postgres
