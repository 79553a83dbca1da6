#include "transform/cast.h"

#include <nlohmann/json.hpp>

#include "data/cell_json.h"
#include "data/cell_text.h"
#include "data/geometry.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

bool may_round_times(const Type& from, const Type& to) {
  return (to.is_timestamp() || to.kind == kTime) && to.size < kMicrosecondDigits &&
         !holds(to, from);
}

bool needs_no_conversion(const Type& from, const Type& to) {
  if (from == to) return true;
  if (to.required) return false;
  if (to.is_nested() || from.is_nested()) {
    // A map's keys must be checked, since not every source keeps them apart.
    return from.kind == to.kind && to.kind != kMap &&
           std::ranges::equal(from.children, to.children, [](const Column& a, const Column& b) {
             return a.name == b.name && needs_no_conversion(a.type, b.type) &&
                    !may_round_times(a.type, b.type);
           });
  }
  // Text has to be parsed to become a decimal, although long decimals are laid out as text.
  if (to.kind == kDecimal &&
      (from.kind != kDecimal || (to.size != 0 && to.scale != from.scale) || !holds(to, from))) {
    return false;
  }
  if (to.kind == kJson)
    return from.kind == kJson && (to.json != JsonForm::kBinary || same_native(from, to));
  if (to.kind == kGeometry || from.kind == kGeometry)
    return from.kind == to.kind && from.size == to.size;
  if (to.kind == kEnum && !to.labels.empty())
    return from.kind == kEnum && !from.loose && !from.labels.empty() && holds(to, from);
  if ((from.padded && !to.padded) || (to.kind == kText && to.size != 0 && !holds(to, from)))
    return false;
  return layout_of(from)->Equals(*layout_of(to));
}

// A time(0) or a timestamp(3) has the layout of microseconds, and its server would round them.
void check_precision(const ColumnView& view, const Type& type, std::int64_t row) {
  std::int64_t step = 1;
  for (int digit = type.size; digit < kMicrosecondDigits; ++digit) step *= 10;
  const std::int64_t micros = view.is_null(row) ? 0 : view.fixed<std::int64_t>(row);
  if (micros % step != 0 && std::abs(micros) != kInfiniteTime)
    throw BadValue(cell_text(view, type, row),
                   fmt::format("has more than {} digits after the second", type.size));
}

void check_keys_differ(const ColumnView& map, const Type& type, std::int64_t row) {
  Names keys;
  for (const std::int64_t at : map.elements(row))
    keys.push_back(printable_text(map.child(0), type.children[0].type, at));
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end())
    throw BadValue(*twice, "is a key twice in one map");
}

void append_fields(ColumnBuilder& output, const ColumnView& input, const Type& from,
                   std::int64_t row) {
  const Type& to = output.type();
  std::size_t matched = 0;
  for (std::size_t i = 0; i < to.children.size(); ++i) {
    const Column* field = matching_child(to, i, from);
    matched += field != nullptr ? 1 : 0;
    field != nullptr
        ? append_cast(output.child(i), input.child(field - from.children.data()), field->type, row)
        : output.child(i).append_null();
  }
  for (std::size_t i = 0; matched < from.children.size() && i < from.children.size(); ++i) {
    if (!input.child(i).is_null(row) && matching_child(from, i, to) == nullptr)
      throw BadValue(from.children[i].name, "is not a field of " + excerpt(to_string(to), 200));
  }
}

void append_nested(ColumnBuilder& output, const ColumnView& input, const Type& from,
                   std::int64_t row) {
  if (from.kind == kMap) check_keys_differ(input, from, row);
  output.begin_nested();
  if (from.kind == kStruct) return append_fields(output, input, from, row);
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    for (const std::int64_t at : input.elements(row))
      append_cast(output.child(i), input.child(i), from.children[i].type, at);
  }
}

// Checks what append_text() does not, since a source's own values always pass.
void append_checked(ColumnBuilder& output, std::string_view text) {
  const Type& to = output.type();
  if (to.kind == kEnum && !to.labels.empty() && !contains(to.labels, text))
    throw BadValue(text, "is not a label of the enum");
  if (to.kind == kJson) check_json_fits(text, to.json);
  append_text(output, text);
}

void append_value(ColumnBuilder& output, const ColumnView& input, const Type& from,
                  std::int64_t row) {
  const Type& to = output.type();
  if (from.kind == kInteger && to.kind == kInteger)
    return output.append_integer(input.integer(row));
  if (from.kind == kFloat && to.kind == kFloat && to.size == 64)
    return output.append_fixed(input.floating(row));
  if (from.kind == to.kind && to.is_nested()) return append_nested(output, input, from, row);
  if (from.kind == to.kind && from.size == to.size && from.scale == to.scale &&
      !has_text_layout(to))
    return output.append_from(input, row);
  if ((from.kind == kGeometry && (to.kind == kGeometry || to.kind == kBinary)) ||
      (from.kind == kBinary && to.kind == kGeometry))
    return output.append_bytes(
        Geometry::parse(input.bytes(row), from.kind == kBinary ? to.size : from.size)
            .bytes_for(to));
  if (from.kind == kBinary && to.kind == kUuid && input.bytes(row).size() == sizeof(Uuid))
    return append_text(output, to_hex(input.bytes(row)));
  if (from.kind == kJson && to.kind == kJson) {
    check_json_fits(input.bytes(row), to.json);
    return output.append_bytes(input.bytes(row));
  }
  if (has_text_layout(from)) {
    const std::string_view text = input.bytes(row);
    return append_checked(
        output, from.padded && !to.padded ? text.substr(0, text.find_last_not_of(' ') + 1) : text);
  }
  if (to.is_nested() && !from.is_nested() && from.kind != kBinary)
    throw BadValue(cell_text(input, from, row), "is not a " + excerpt(to_string(to), 200));
  if (to.kind != kJson || from.kind == kBinary)
    return append_checked(output, text_for_cast(input, from, to, row));
  std::string json;
  append_json(json, input, from, row);
  check_json_fits(json, to.json);
  output.append_bytes(json);
}

std::shared_ptr<arrow::ArrayData> cast_layout(const std::shared_ptr<arrow::ArrayData>& values,
                                              const Type& from, const Column& to,
                                              std::int64_t first_row) {
  if (needs_no_conversion(from, to.type)) return values;
  if (from.is_timestamp() && to.type.is_timestamp() &&
      ticks_per_second(from) == ticks_per_second(to.type)) {
    auto relabelled = values->Copy();
    relabelled->type = layout_of(to.type);
    return relabelled;
  }
  const ColumnView input(*values);
  ColumnBuilder output(to.type);
  for (std::int64_t row = 0; row < values->length; ++row) {
    try {
      append_cast(output, input, from, row);
    } catch (const BadValue& cause) {
      fail_at(to.name, first_row + row, cause);
    }
  }
  return output.finish();
}

}  // namespace

void append_cast(ColumnBuilder& output, const ColumnView& input, const Type& from,
                 std::int64_t row) {
  if (!input.is_null(row)) return append_value(output, input, from, row);
  if (output.type().required)
    throw BadValue("it holds a NULL where its type takes none (--full-refresh would make room)");
  output.append_null();
}

std::string text_for_cast(const ColumnView& column, const Type& from, const Type& to,
                          std::int64_t row) {
  if (from.kind == kFloat && to.kind == kFloat) return float_text(column.floating(row));
  if (from.kind == kBoolean && to.is_number()) return column.boolean(row) ? "1" : "0";
  return cell_text(column, from, row);
}

std::shared_ptr<arrow::ArrayData> cast(const std::shared_ptr<arrow::ArrayData>& values,
                                       const Type& from, const Column& to, std::int64_t first_row) {
  auto result = cast_layout(values, from, to, first_row);
  if (holds(to.type, from) && !to.type.is_nested()) return result;
  for_each_part(*result, to.type, [&](const arrow::ArrayData& part, const Type& type) {
    if (!may_round_times(Type::of(kTimestamp), type) || from == to.type) return;
    const ColumnView view(part);
    for (std::int64_t row = 0; row < part.length; ++row) {
      try {
        check_precision(view, type, row);
      } catch (const BadValue& cause) {
        to.type.is_nested() ? fail(ErrorKind::kData, "{}", bad_value_in(to.name, cause))
                            : fail_at(to.name, first_row + row, cause);
      }
    }
  });
  return result;
}

std::shared_ptr<arrow::ArrayData> unquote_json(const arrow::ArrayData& values) {
  const ColumnView input(values);
  ColumnBuilder output(Type::of(kText));
  for (std::int64_t row = 0; row < values.length; ++row) {
    const std::string_view json = input.is_null(row) ? "" : input.bytes(row);
    const auto parsed =
        json.starts_with('"') ? nlohmann::json::parse(json, nullptr, false) : nullptr;
    input.is_null(row)
        ? output.append_null()
        : output.append_bytes(parsed.is_string() ? parsed.get_ref<const std::string&>() : json);
  }
  return output.finish();
}

std::shared_ptr<arrow::ArrayData> strip_nul(const std::shared_ptr<arrow::ArrayData>& values,
                                            const Type& type) {
  if (type.is_nested())
    return with_children(*values, [&type](const auto& child, std::size_t i) {
      return strip_nul(child, type.children[i].type);
    });
  if (type.kind != kText) return values;
  const ColumnView input(*values);
  ColumnBuilder output(Type::of(kText));
  for (std::int64_t row = 0; row < values->length; ++row) {
    input.is_null(row) ? output.append_null()
                       : output.append_bytes(replace_all(input.bytes(row), {"\0", 1}, ""));
  }
  return output.finish();
}

std::unique_ptr<BatchStream> cast_rows(std::unique_ptr<BatchStream> input, Schema from,
                                       const WireSchema& to) {
  const RowConversion convert = [from, to](const Batch& batch, std::int64_t first) {
    arrow::ArrayDataVector arrays = batch->column_data();
    for (std::size_t i = 0; i < arrays.size(); ++i)
      arrays[i] = cast(arrays[i], from.at(i).type, {to.at(i).name, to[i].carried_type()}, first);
    return arrow::RecordBatch::Make(layout_of(to), batch->num_rows(), std::move(arrays));
  };
  for (std::size_t i = 0; i < from.size(); ++i) from[i].name = to.at(i).name;
  return map_batches(std::move(input), [convert, given = typed(from), sink = sink_of(to),
                                        rows = std::int64_t{0}](const Batch& batch) mutable {
    const std::int64_t first = std::exchange(rows, rows + batch->num_rows());
    return sink != nullptr ? convert_good_rows(batch, first, given, convert, *sink)
                           : convert(batch, first);
  });
}

}  // namespace floodmark
