#include "inspect/compared_rows.h"

#include <nlohmann/json.hpp>

#include "data/cell_text.h"
#include "data/json_value.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "scratch/row_diff.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

// Drops white space, and escapes every string in the same way. Numbers keep every digit.
std::string compact_json(std::string_view text) {
  std::string json;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '"') {
      if (!trim(text.substr(at, 1)).empty()) json += text[at];
      continue;
    }
    const std::size_t start = at;
    for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    const std::string_view string = text.substr(start, at + 1 - start);
    const auto parsed =
        contains(string, "\\") ? nlohmann::json::parse(string, nullptr, false) : nullptr;
    json += parsed.is_string() ? parsed.dump() : std::string(string);
  }
  return json;
}

// Text that does not parse as this kind stays as it is, and so differs from every value.
std::string normalized(TypeKind kind, std::string text) {
  switch (kind) {
    case kBoolean:
      if (const auto truth = try_parse_boolean(text)) return *truth ? "true" : "false";
      return text;
    case kInteger:
    case kFloat:
    case kDecimal:
      if (const auto number = Decimal::try_parse(text)) return number->text();
      return std::string(non_finite(text).value_or(text));
    case kDate:
    case kTimestamp:
    case kTimestampTz:
      if (const auto instant = Instant::try_parse(text)) return instant->text(kind == kTimestampTz);
      return lower(text);
    case kTime:
      if (const auto instant = Instant::try_parse("1970-01-01 " + text))
        return time_text(instant->seconds * kMicrosPerSecond + instant->nanos / 1000);
      return text;
    case kUuid: return lower(text);
    case kJson: return compact_json(text);
    case kGeometry: return lower(text);
    default: return text;
  }
}

// Returns a type that holds what any destination may have made of this one.
Type loosened(const Type& type) {
  if (type.is_nested()) return with_children(type, loosened);
  if (type.kind == kInteger) return Type::integer(64);
  if (type.kind == kDecimal || type.kind == kGeometry || type.kind == kTime)
    return Type::of(type.kind);
  if (type.is_timestamp()) return {type.kind, std::max(type.size, kMicrosecondDigits)};
  return has_text_layout(type) ? Type::of(type.kind == kJson ? kJson : kText)
                               : Type{type.kind, type.size};
}

// A value that is not one of the type stays as it is, and so differs from every other.
std::optional<std::string> text_as(ColumnBuilder& builder, const ColumnView& view, const Type& type,
                                   std::int64_t row) {
  try {
    if (builder.type().kind == kJson) return canonical_json(cell_text(view, type, row));
    append_cast(builder, view, type, row);
    const auto one = builder.finish();
    if (ColumnView(*one).is_null(0)) return std::nullopt;
    const std::string text = cell_text(ColumnView(*one), builder.type(), 0);
    return builder.type().is_nested() ? canonical_json(text) : text;
  } catch (const BadValue&) {
    builder.truncate(0);
    return cell_text(view, type, row);
  }
}

// Columns that may hold what their type's layout cannot are read as text, so that such a value is
// a difference rather than an error.
ComparedColumn side(ColumnRoute route, const Type& other, TypeKind compared_as) {
  route.is_key = false;
  const Type type = route.offered_type();
  if (route.field) return {route, {route.source.name, type}, other, compared_as};
  if (type.inferred && !route.hint && !route.mask && other.kind == kText)
    return {route, {route.source.name, Type::of(kText)}, other, compared_as};
  const bool as_text = !route.hint && !route.mask &&
                       ((type.kind == kDecimal && !type.inferred) ||
                        (type.loose && type.kind != kBinary && type.kind != kUuid));
  if (as_text) route.hint = Type::of(compared_as == kBinary && type.loose ? kBinary : kText);
  return {route, {route.source.name, route.offered_type()}, other, compared_as};
}

// Returns the type as which both sides are compared, where their texts alone do not tell.
std::optional<Type> common_type(const Type& offered, const Type& stored) {
  if (offered.is_nested()) return loosened(offered);
  if (offered.kind == kJson && stored.is_nested()) return loosened(stored);
  if (offered.kind == kGeometry || (offered.kind == kBinary && stored.kind == kGeometry))
    return Type::of(kGeometry);
  if (offered.kind == kJson &&
      (stored.json == JsonForm::kBinary || offered.json == JsonForm::kBinary))
    return Type::of(kJson);
  return std::nullopt;
}

// Two columns of one engine and type are compared in that engine's own form.
ComparedColumn native_side(const Column& column) {
  const Transport transport =
      column.type.loose ? Transport::kVerbatim
                        : (column.type.kind == kBinary ? Transport::kTyped : Transport::kText);
  return {{.source = column}, {column.name, column.type, transport}, column.type, kText};
}

// Appends a four-byte length, or -1 for NULL, and then the text.
inline void pack_cell(Bytes& packed, std::optional<std::string_view> cell) {
  packed.append_value(cell ? static_cast<std::int32_t>(cell->size()) : -1);
  if (cell) packed.append(*cell);
}

std::pair<Routes, WireSchema> unzip(const std::vector<ComparedColumn>& columns) {
  std::pair<Routes, WireSchema> parts;
  for (const ComparedColumn& column : columns) {
    parts.first.push_back(column.route);
    parts.second.push_back(column.wire);
  }
  return parts;
}

std::pair<ComparedColumn, ComparedColumn> sides_of(const ColumnRoute& route, const Column& stored,
                                                   bool types_follow_values) {
  const Type offered = route.offered_type();
  if (same_native(offered, stored.type) && !route.strips_nul && !route.mask && !route.field &&
      (!offered.is_nested() || holds(stored.type, offered)))
    return {native_side(route.source), native_side(stored)};
  if (const auto common = common_type(offered, stored.type)) {
    ComparedColumn ours{route, {route.source.name, offered}, stored.type, kText, common};
    ours.route.is_key = false;
    if (common->kind == kGeometry && stored.type.loose) {
      ComparedColumn theirs = side({.source = stored}, stored.type, kBinary);
      theirs.common = common;
      return {ours, theirs};
    }
    return {ours, {{.source = stored}, {stored.name, stored.type}, stored.type, kText, common}};
  }
  // The padding is kept only in a column that has its own.
  if (offered.padded && !route.mask && !stored.type.padded)
    return {{route, {route.source.name, Type::of(kText)}, stored.type, kText},
            side({.source = stored}, stored.type, kText)};
  // Where values decide the source's types, the load has read them as the table's.
  const TypeKind kind = stored.type.kind;
  const bool is_adopted = (offered.inferred || types_follow_values) && !route.hint && !route.mask &&
                          !route.field && kind != kText && kind != kUntyped && kind != kEnum &&
                          kind != kOther;
  const bool is_as_written = offered.inferred && kind == kText && offered.kind != kJson;
  const TypeKind compared_as = is_adopted || is_as_written ? kind : offered.kind;
  // The text 0.1 was loaded as the float that prints as 0.1, so floats are compared as printed.
  const Type other =
      is_adopted && kind == kFloat && offered.inferred ? Type::of(kDecimal) : stored.type;
  std::pair sides{side(route, other, compared_as), side({.source = stored}, other, compared_as)};
  if ((offered.inferred || types_follow_values) && offered.kind == kJson && kind == kText &&
      !route.field)
    sides.first.route.unquotes_json = sides.second.route.unquotes_json = true;
  if (is_adopted && offered.inferred && (!offered.is_number() || !stored.type.is_number()) &&
      !(offered.is_timestamp() && (kind == kDate || stored.type.is_timestamp())))
    sides.first.wire.type = stored.type;
  return sides;
}

}  // namespace

std::pair<ComparedColumn, ComparedColumn> compare_columns(const ColumnRoute& route,
                                                          const Column& stored,
                                                          bool types_follow_values) {
  auto [ours, theirs] = sides_of(route, stored, types_follow_values);
  const Type a = ours.wire.carried_type();
  const Type b = theirs.wire.carried_type();
  ours.has_same_layout = theirs.has_same_layout =
      ours.wire.transport == theirs.wire.transport && a.kind == b.kind && !a.is_nested() &&
      a.kind != kGeometry && layout_of(a)->Equals(*layout_of(b)) && !ours.route.unquotes_json;
  return {ours, theirs};
}

bool spare_printing(ComparedColumn& ours, ComparedColumn& theirs) {
  const auto can = [](const WireColumn& wire) {
    return wire.transport == Transport::kText && wire.type.native.decodes_exactly;
  };
  if (!can(ours.wire) || !can(theirs.wire) || !same_native(ours.wire.type, theirs.wire.type))
    return false;
  ours.wire.transport = theirs.wire.transport = Transport::kTyped;
  return true;
}

WireSchema read_columns(const std::vector<ComparedColumn>& columns) {
  const auto [routes, wire] = unzip(columns);
  return read_columns(routes, wire);
}

std::unique_ptr<BatchStream> converted_rows(std::unique_ptr<BatchStream> input,
                                            const std::vector<ComparedColumn>& columns) {
  auto [routes, wire] = unzip(columns);
  return convert(std::move(input), std::move(routes), std::move(wire));
}

CellPacker::CellPacker(std::vector<ComparedColumn> columns) : columns_(std::move(columns)) {
  for (const ComparedColumn& column : columns_) {
    types_.push_back(column.wire.carried_type());
    common_.push_back(column.common ? std::optional(ColumnBuilder(*column.common)) : std::nullopt);
  }
}

std::optional<std::string> CellPacker::normal_text(std::size_t i, const ColumnView& view,
                                                   std::int64_t row) {
  if (view.is_null(row)) return std::nullopt;
  std::optional<ColumnBuilder>& common = common_[i];
  std::optional<std::string> cell =
      common ? text_as(*common, view, types_[i], row)
             : normalized(columns_[i].compared_as,
                          text_for_cast(view, types_[i], columns_[i].other, row));
  if (cell && columns_[i].other.padded) cell->erase(cell->find_last_not_of(' ') + 1);
  return cell;
}

Batch CellPacker::pack(const arrow::RecordBatch& batch, const std::vector<std::size_t>& key) {
  const std::vector<ColumnView> views = views_of(batch);
  BatchBuilder output(RowDiff::columns());
  std::vector<std::optional<std::string>> cells(views.size());
  Bytes content;
  Bytes packed_key;
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    content.clear();
    for (std::size_t i = 0; i < views.size(); ++i)
      pack_cell(content, cells[i] = normal_text(i, views[i], row));
    packed_key.clear();
    for (const std::size_t position : key) pack_cell(packed_key, cells[position]);
    output.column(0).append_bytes(packed_key.view());
    output.column(1).append_bytes(content.view());
    output.end_row();
  }
  return output.finish();
}

void CellPacker::pack_to_hash(const std::vector<ColumnView>& views, std::int64_t row,
                              Bytes& packed) {
  packed.clear();
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (!columns_[i].has_same_layout || views[i].is_null(row)) {
      pack_cell(packed, normal_text(i, views[i], row));
    } else if (types_[i].kind == kBoolean) {
      pack_cell(packed, views[i].boolean(row) ? "t" : "f");
    } else {
      pack_cell(packed, views[i].raw(row));
    }
  }
}

std::vector<std::optional<std::string_view>> unpack_cells(std::string_view packed) {
  std::vector<std::optional<std::string_view>> cells;
  while (!packed.empty()) {
    std::int32_t length = 0;
    std::memcpy(&length, packed.data(), sizeof length);
    const auto size = static_cast<std::size_t>(std::max(length, 0));
    cells.push_back(length < 0 ? std::nullopt : std::optional(packed.substr(sizeof length, size)));
    packed.remove_prefix(sizeof length + size);
  }
  return cells;
}

}  // namespace floodmark
