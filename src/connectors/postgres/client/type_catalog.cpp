#include "connectors/postgres/client/type_catalog.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/failure.h"
#include "data/number_text.h"
#include "data/type_names.h"

namespace floodmark::postgres {
namespace {

// Built-in types have OIDs below 10000. The reg* types are sent as OIDs, which are local.
constexpr std::string_view kTypeFacts = R"(
WITH RECURSIVE wanted(id, type, modifier) AS (
  SELECT DISTINCT type || ', ' || modifier, type::oid, modifier FROM ({}) AS given(type, modifier)
  UNION ALL SELECT id, typbasetype, typtypmod FROM wanted
  JOIN pg_catalog.pg_type t ON t.oid = type AND typtype = 'd')
SELECT format_type(type, modifier), t.typname, t.typtype,
  t.oid < 10000 AND t.typtype NOT IN ('p', 'c') AND COALESCE(e.typtype, 'b') NOT IN ('p', 'c'),
  t.typname !~ '^_?reg' AND COALESCE(e.typreceive, t.typreceive)::oid <> 0, scale(0::money::numeric),
  CASE WHEN e.typarray = t.oid AND e.typdelim = ',' THEN e.oid || ', ' || modifier END,
  CASE t.typtype
    WHEN 'e' THEN (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_catalog.pg_enum WHERE enumtypid = t.oid)
    WHEN 'c' THEN (SELECT json_agg(ARRAY[attname::text, atttypid || ', ' || atttypmod] ORDER BY attnum)
      FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) END,
  t.typtype = 'b' AND t.typinput::text ~ '(^|[.])(geometry|geography|vector|halfvec)_in(?!.)', id
FROM wanted JOIN pg_catalog.pg_type t ON t.oid = type AND t.typtype <> 'd'
LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem)";

enum TypeFact : std::uint8_t {
  kFullName,
  kOwnName,
  kClass,
  kIsBuiltIn,
  kIsBinary,
  kMoneyScale,
  kElement,
  kParts,
  kIsExtension,
  kId
};

Type with_parts(Type type, Schema parts) {
  type.children = std::move(parts);
  type.native.prints_itself = true;
  // One part that must be printed has the server print them all.
  return has_part(type, [](const Type& part) { return part.kind == kOther; })
             ? as_printed_parts(type)
             : type;
}

Type type_in(Queries& session, const Row& row) {
  using Reach = NativeType::Reach;
  const Reach built_in = cell(row, kIsBinary) == "t" ? Reach::kVerbatim : Reach::kPortable;
  Type type =
      parse_type(cell(row, kFullName), cell(row, kIsBuiltIn) == "t" ? built_in : Reach::kLocal);
  if (is_money(type)) return money_type(static_cast<int>(parse_integer(cell(row, kMoneyScale))));
  if (cell(row, kIsExtension) == "t") recognise_extension(type, cell(row, kOwnName));
  if (row[kElement])
    return with_parts(type, {{"element", types_of(session, {cell(row, kElement)}).at(0)}});
  if (cell(row, kFullName).ends_with("[]")) return {.kind = kOther, .native = type.native};
  const auto parts = nlohmann::json::parse(row[kParts].value_or("[]"));
  if (cell(row, kClass) == "e")
    return {.kind = kEnum, .native = type.native, .labels = parts.get<Names>()};
  if (parts.empty()) return type;
  Names ids;
  for (const auto& part : parts) ids.push_back(part.at(1));
  Schema fields;
  for (const Type& field : types_of(session, ids))
    fields.push_back({parts.at(fields.size()).at(0), field});
  return with_parts({.kind = kStruct, .native = type.native}, std::move(fields));
}

void add_missing(Queries& session, const Type& type, Names& statements) {
  for (const Column& child : type.children) add_missing(session, child.type, statements);
  if (type.kind != kEnum && type.kind != kStruct) return;
  const std::string& name = type.native.name;
  const auto add = [&statements](const std::string& sql) {
    if (!contains(statements, sql)) statements.push_back(sql);
  };
  const std::string id =
      session.scalar(fmt::format("SELECT to_regtype({})::oid", dialect().text_literal(name)));
  if (id.empty()) {
    Names fields;
    for (const Column& field : type.children)
      fields.push_back(dialect().quote(field.name) + " " + field.type.native.name);
    return add(type.kind == kEnum
                   ? fmt::format("CREATE TYPE {} AS ENUM ({})", name, quoted_labels(type))
                   : fmt::format("CREATE TYPE {} AS ({})", name, join(fields)));
  }
  if (type.kind != kEnum) return;
  const Names known = types_of(session, {id + ", -1"}).at(0).labels;
  for (std::size_t i = type.labels.size(); i-- > 0;) {
    if (contains(known, type.labels[i])) continue;
    add(fmt::format(
        "ALTER TYPE {} ADD VALUE IF NOT EXISTS {}{}", name, dialect().text_literal(type.labels[i]),
        i + 1 < type.labels.size() ? " BEFORE " + dialect().text_literal(type.labels[i + 1]) : ""));
  }
}

}  // namespace

std::string type_facts(const std::string& pairs) { return fmt::format(kTypeFacts, pairs); }

std::vector<Type> types_of(Queries& session, const Names& ids, const std::vector<Row>& facts) {
  auto& known = session.known_types();
  std::map<std::string, Type> alterable;
  const auto learn = [&](const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      Type type = type_in(session, row);
      const bool can_change = has_part(
          type, [](const Type& part) { return part.kind == kEnum || part.kind == kStruct; });
      (can_change ? alterable : known)[cell(row, kId)] = std::move(type);
    }
  };
  learn(facts);
  std::set<std::string> unknown;
  for (const std::string& id : ids) {
    if (!known.contains(id) && !alterable.contains(id)) unknown.insert("(" + id + ")");
  }
  if (!unknown.empty())
    learn(session.query(type_facts(fmt::format("VALUES {}", fmt::join(unknown, ", ")))));
  std::vector<Type> types;
  for (const std::string& id : ids) {
    if (!known.contains(id) && !alterable.contains(id)) fail_changed_columns();
    types.push_back((alterable.contains(id) ? alterable : known)[id]);
  }
  return types;
}

std::string installed_type(Queries& session, const std::string& name) {
  return session.scalar(
      fmt::format("SELECT min(format_type(oid, NULL)) FROM pg_catalog.pg_type WHERE typname = {} "
                  "AND typtype = 'b' AND "
                  "has_schema_privilege(typnamespace, 'USAGE')",
                  dialect().text_literal(name)));
}

Names missing_types(Queries& session, const Schema& columns) {
  Names statements;
  for (const Column& column : columns) add_missing(session, column.type, statements);
  return statements;
}

}  // namespace floodmark::postgres
