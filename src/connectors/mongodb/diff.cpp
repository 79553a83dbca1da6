#include "connectors/mongodb/diff.h"

#include "connectors/mongodb/client/bson_reading.h"
#include "connectors/mongodb/read/filters.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/value_order.h"
#include "sql/write/staged_rows.h"

namespace floodmark::mongodb {
namespace {

constexpr std::int64_t kValuesPerFetch = 10'000;
constexpr std::int64_t kMaxFetches = 10;  // Beyond this, one scan is quicker if there is no index.

Type bytes_type() { return Type::of(kBinary); }

// `probe` is the value by which a match is fetched. The three ranks sort rows by cursor.
Schema incoming_columns() {
  return {{"number", Type::integer(64)},     {"seen", Type::of(kBoolean)},
          {"identity", bytes_type()},        {"probe", bytes_type()},
          {"document", bytes_type()},        {"rough_rank", Type::floating(64)},
          {"whole_rank", Type::integer(64)}, {"text_rank", bytes_type()},
          {"deletes", Type::of(kBoolean)},   {"compared", bytes_type()}};
}

// Encodes the named fields in order. In an identity, 7 equals 7.0, and missing equals null.
std::string picked(const Document& document, const Names& names, bool as_identity) {
  const Document result;
  for (const std::string& name : names) {
    const auto field = document.find(name);
    if (!field || (as_identity && BSON_ITER_HOLDS_NULL(&*field))) continue;
    const bool is_number =
        as_identity && (BSON_ITER_HOLDS_NUMBER(&*field) || BSON_ITER_HOLDS_DECIMAL128(&*field));
    const auto number = is_number ? Decimal::try_parse(plain_text(*field)) : std::nullopt;
    number ? void(bson_append_code(result.get(), name.c_str(), -1, number->text().c_str()))
           : void(result.add(name, *field));
  }
  return std::string(result.bytes());
}

void append_rank(BatchBuilder& row, const std::optional<std::string>& text, ValueKind kind) {
  constexpr std::size_t kFirst = 5;
  const bool is_set = text && (kind == ValueKind::kText || !non_finite(*text));
  double rough = 0;
  std::int64_t whole = 0;
  if (is_set && is_temporal(kind)) {
    const Instant instant = Instant::parse(*text);
    rough = static_cast<double>(instant.seconds);
    whole = instant.nanos;
  } else if (is_set && is_numeric(kind)) {
    rough = std::strtod(text->c_str(), nullptr);
    whole = try_parse_integer(*text).value_or(0);
  }
  is_set ? row.column(kFirst).append_fixed(rough) : row.column(kFirst).append_null();
  row.column(kFirst + 1).append_fixed(whole);
  row.column(kFirst + 2).append_bytes(is_set && kind == ValueKind::kText ? *text : "");
}

Names values_in(std::string_view identity, const Names& key) {
  const Document document = Document::of_bytes(identity);
  Names values;
  for (const std::string& name : key) {
    const auto field = document.find(name);
    values.push_back(!field                          ? "null"
                     : BSON_ITER_HOLDS_CODE(&*field) ? bson_iter_code(&*field, nullptr)
                                                     : plain_text(*field));
  }
  return values;
}

}  // namespace

std::optional<Document> id_of(const Document& document) {
  const auto field = document.find("_id");
  if (!field) return std::nullopt;
  Document id;
  id.add("_id", *field);
  return id;
}

Diff::Diff(const Client& client, const TableName& target, const LoadSpec& spec,
           const WireSchema& columns)
    : client_(client),
      target_(target),
      spec_(spec),
      columns_(columns),
      fields_(spec.compared_columns()),
      scratch_(client.context(), ErrorKind::kDestination, "incoming", incoming_columns()),
      batch_(typed(incoming_columns())) {
  identity_ =
      spec.rule.one_row_per_key() ? spec.key : (spec.identity.empty() ? fields_ : spec.identity);
  scratch_.connection().execute(
      "CREATE TABLE held (id BLOB, identity BLOB, content BLOB, in_scope BOOLEAN, is_stamped "
      "BOOLEAN)");
}

const std::string& Diff::probe_field() const {
  return spec_.rule.one_row_per_key() || !spec_.cursor ? identity_.at(0) : spec_.cursor->expression;
}

void Diff::add_incoming(const Document& document, const std::vector<ColumnView>& row_of,
                        std::int64_t row, ReadKind read_kind) {
  const bool is_keyed = spec_.rule.one_row_per_key();
  batch_.column(0).append_fixed(batch_.row());
  batch_.column(1).append_boolean(is_keyed || read_kind == ReadKind::kOverlap);
  batch_.column(2).append_bytes(picked(document, identity_, true));
  batch_.column(3).append_bytes(picked(document, {probe_field()}, false));
  batch_.column(4).append_bytes(document.bytes());

  std::optional<std::string> cursor;
  for (std::size_t i = 0; is_keyed && spec_.cursor && i < columns_.size(); ++i) {
    if (columns_[i].name != spec_.cursor->expression || row_of[i].is_null(row)) continue;
    if (columns_[i].transport == Transport::kTyped) {
      cursor = cell_text(row_of[i], columns_[i].type, row);
    } else if (const Document one = Document::of_bytes(row_of[i].bytes(row));
               shape_of(one.find("v").value()) != records::Shape::kNull) {
      cursor = plain_text(one.find("v").value());
    }
  }
  append_rank(batch_, cursor, spec_.cursor ? spec_.cursor->kind : ValueKind::kText);
  batch_.column(8).append_boolean(spec_.has_changes() && row_of.back().boolean(row));
  spec_.stamps.empty() ? batch_.column(9).append_null()
                       : batch_.column(9).append_bytes(picked(document, fields_, false));
  batch_.end_row();
  if (batch_.full()) flush_incoming();
}

void Diff::flush_incoming() {
  OneBatch batch(batch_.finish());
  scratch_.add(batch);
}

void Diff::add_existing(const Document& filter, bool in_scope) {
  const Type bytes = bytes_type();
  const WireSchema columns = {{"id", bytes},
                              {"identity", bytes},
                              {"content", bytes},
                              {"in_scope", Type::of(kBoolean)},
                              {"is_stamped", Type::of(kBoolean)}};
  BatchBuilder rows(columns);
  const auto flush = [&] {
    OneBatch batch(rows.finish());
    scratch_.connection().write({"main", "held"}, columns, batch);
  };
  // merge replaces the whole document, so any extra field is a difference.
  const bool keeps_others = spec_.rule.on_match == WriteRule::OnMatch::kUpdate;
  for (Documents all = client_.find(target_, filter); const bson_t* found = all.next();) {
    const Document document(*found);
    Names compared = fields_;
    for_each_field(*found, [&](const bson_iter_t& field) {
      if (!keeps_others && name_of(field) != "_id" && !contains(fields_, name_of(field)) &&
          !spec_.stamps.contains(std::string(name_of(field))))
        compared.emplace_back(name_of(field));
    });
    rows.column(0).append_bytes(id_of(document).value().bytes());
    rows.column(1).append_bytes(picked(document, identity_, true));
    rows.column(2).append_bytes(picked(document, compared, false));
    const auto stamp = spec_.stamps_deletes() ? document.find(spec_.end_column()) : std::nullopt;
    const bool is_stamped = stamp && !BSON_ITER_HOLDS_NULL(&*stamp);
    rows.column(3).append_boolean(in_scope && !is_stamped);
    rows.column(4).append_boolean(is_stamped);
    rows.end_row();
    if (rows.full()) flush();
  }
  flush();
}

void Diff::fetch_by_value() {
  SqlConnection& scratch = scratch_.connection();
  const std::string& field = probe_field();
  scratch.execute("CREATE TABLE probes AS SELECT DISTINCT probe FROM incoming WHERE seen");
  const std::int64_t count = scratch.count("SELECT COUNT(*) FROM probes");
  if (count > kValuesPerFetch * kMaxFetches) return add_existing(Document(), true);
  for (std::int64_t start = 0; start < count; start += kValuesPerFetch) {
    const Document values;
    std::size_t index = 0;
    for (const std::string& hex : scratch.strings(
             fmt::format("SELECT hex(probe) FROM probes WHERE rowid >= {} AND rowid < {}", start,
                         start + kValuesPerFetch))) {
      const Document probe = Document::of_bytes(from_hex(hex));
      const std::string name = std::to_string(index++);
      const auto value = probe.find(field);
      value ? void(values.add(name, *value))
            : void(bson_append_null(values.get(), name.c_str(), -1));
    }
    add_existing(field_in(field, values), true);
  }
  // 7 and 7.0 are two probes that find one document.
  scratch.execute("DELETE FROM held WHERE rowid NOT IN (SELECT MIN(rowid) FROM held GROUP BY id)");
}

void Diff::add_existing() {
  flush_incoming();
  if (!spec_.rule.needs_whole_read()) return fetch_by_value();
  // A document that is marked as deleted is out of scope, so it is not marked again.
  const Json scope = spec_.soft_delete && !spec_.stamps_deletes()
                         ? Json{{spec_.soft_delete->flag, {{"$ne", true}}}}
                         : filter_of(spec_.scope);
  add_existing(Document(scope), true);
  if (!scope.empty()) add_existing(Document(Json{{"$nor", {scope}}}), false);
}

void Diff::check_keys() {
  const auto repeated = [this](const std::string& rows) {
    return scratch_.connection().strings(fmt::format(
        "SELECT hex(identity) FROM {} GROUP BY identity HAVING COUNT(*) > 1 LIMIT 1", rows));
  };
  for (const std::string& hex : spec_.key_is_declared ? repeated("incoming") : Names{})
    fail_read_twice(spec_.key, values_in(from_hex(hex), spec_.key));
  for (const std::string& hex : repeated("held SEMI JOIN incoming USING (identity)"))
    fail_held_twice(to_string(target_), spec_.key, values_in(from_hex(hex), spec_.key));
}

std::int64_t Diff::each(const std::string& select, const Visit& visit) {
  const Type bytes = scratch_.connection().dialect().stored_type(bytes_type());
  std::int64_t count = 0;
  for (const auto rows = scratch_.connection().read(select, {{"id", bytes}, {"document", bytes}});
       const Batch batch = rows->next();) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++count) {
      const auto document = [&](std::size_t i) {
        return views[i].is_null(row) ? std::nullopt
                                     : std::optional(Document::of_bytes(views[i].bytes(row)));
      };
      visit(document(0), document(1));
    }
  }
  return count;
}

RowCounts Diff::visit(const Visit& visit) {
  flush_incoming();
  SqlConnection& scratch = scratch_.connection();
  RowCounts counts{.read = batch_.row()};
  if (!spec_.rule.one_row_per_key()) {
    counts.inserted = each(
        "SELECT NULL::BLOB AS id, document FROM incoming LEFT JOIN (SELECT identity, COUNT(*) AS "
        "copies FROM held GROUP BY identity) USING (identity) "
        "QUALIFY NOT seen OR ROW_NUMBER() OVER (PARTITION BY identity, seen ORDER BY number) > "
        "COALESCE(copies, 0) ORDER BY number",
        visit);
    return counts;
  }
  check_keys();
  const std::int64_t dropped = scratch.execute(
      "DELETE FROM incoming WHERE number IN (SELECT number FROM incoming QUALIFY ROW_NUMBER() OVER "
      "(PARTITION BY identity ORDER BY rough_rank DESC NULLS LAST, whole_rank DESC, text_rank "
      "DESC, number DESC) > 1)");
  if (dropped > 0 && !spec_.rule.updates())
    warn_of_repeated_keys(client_.context(), dropped, spec_.key);
  if (spec_.has_changes()) {
    counts.deleted = each(
        "SELECT id, NULL::BLOB AS document FROM held SEMI JOIN (FROM incoming WHERE deletes) USING "
        "(identity) WHERE NOT is_stamped",
        visit);
    scratch.execute("DELETE FROM incoming WHERE deletes");
    if (spec_.max_deletes && counts.deleted > 0)
      check_delete_limit(spec_.max_deletes, counts.deleted,
                         client_.run(target_.schema, {{"count", target_.name}}).at("n"),
                         to_string(target_));
  }
  if (spec_.rule.needs_whole_read()) {
    counts.deleted = each(
        "SELECT id, NULL::BLOB AS document FROM held ANTI JOIN incoming USING (identity) WHERE "
        "in_scope",
        visit);
    check_delete_limit(spec_.max_deletes, counts.deleted,
                       scratch.count("SELECT COUNT(*) FROM held WHERE in_scope"),
                       to_string(target_));
  }
  counts.updated = each(
      "SELECT id, document FROM incoming JOIN held USING (identity) WHERE held.content <> "
      "COALESCE(compared, document)",
      visit);
  const std::int64_t returning = scratch.count(
      "SELECT COUNT(*) FROM held SEMI JOIN incoming USING (identity) WHERE is_stamped");
  counts.updated -= returning;
  counts.inserted = returning + each(
                                    "SELECT NULL::BLOB AS id, document FROM incoming ANTI JOIN "
                                    "held USING (identity) ORDER BY "
                                    "number",
                                    visit);
  return counts;
}

}  // namespace floodmark::mongodb
