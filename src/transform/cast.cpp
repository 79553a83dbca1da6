#include "transform/cast.h"

#include <nlohmann/json.hpp>

#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

bool needs_no_conversion(const Type& from, const Type& to) {
  if (from == to) return true;
  // Text has to be parsed to become a decimal, although long decimals are laid out as text.
  if (to.kind == kDecimal &&
      (from.kind != kDecimal || (to.size != 0 && to.scale != from.scale) || !holds(to, from))) {
    return false;
  }
  if ((to.kind == kJson && from.kind != kJson) ||
      (to.kind == kText && to.size != 0 && !holds(to, from)))
    return false;
  return layout_of(from)->Equals(*layout_of(to));
}

void append_cast(ColumnBuilder& output, const ColumnView& input, const Type& from,
                 std::int64_t row) {
  const Type& to = output.type();
  if (from.kind == kInteger && to.kind == kInteger)
    return output.append_integer(input.integer(row));
  if (from.kind == kFloat && to.kind == kFloat && to.size == 64)
    return output.append_fixed(input.floating(row));
  if (has_text_layout(from)) return append_text(output, input.bytes(row));
  append_text(output, text_for_cast(input, from, to, row));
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
      input.is_null(row) ? output.append_null() : append_cast(output, input, from, row);
    } catch (const BadValue& cause) {
      fail_at(to.name, first_row + row, cause);
    }
  }
  return output.finish();
}

// A time(0) or a timestamp(3) has the layout of microseconds, and its server would round them.
void check_precision(const arrow::ArrayData& values, const Column& to, std::int64_t first_row) {
  std::int64_t step = 1;
  for (int digit = to.type.size; digit < kMicrosecondDigits; ++digit) step *= 10;
  const ColumnView view(values);
  for (std::int64_t row = 0; row < values.length; ++row) {
    const std::int64_t micros = view.is_null(row) ? 0 : view.fixed<std::int64_t>(row);
    if (micros % step != 0 && std::abs(micros) != kInfiniteTime)
      fail_at(to.name, first_row + row,
              BadValue(cell_text(view, to.type, row),
                       fmt::format("has more than {} digits after the second", to.type.size)));
  }
}

}  // namespace

std::string text_for_cast(const ColumnView& column, const Type& from, const Type& to,
                          std::int64_t row) {
  if (from.kind == kFloat && to.kind == kFloat) return float_text(column.floating(row));
  if (from.kind == kBoolean && to.is_number()) return column.boolean(row) ? "1" : "0";
  return cell_text(column, from, row);
}

std::shared_ptr<arrow::ArrayData> cast(const std::shared_ptr<arrow::ArrayData>& values,
                                       const Type& from, const Column& to, std::int64_t first_row) {
  auto result = cast_layout(values, from, to, first_row);
  const bool is_time = to.type.is_timestamp() || to.type.kind == kTime;
  if (is_time && to.type.size < kMicrosecondDigits && !holds(to.type, from))
    check_precision(*result, to, first_row);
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

std::shared_ptr<arrow::ArrayData> strip_nul(const arrow::ArrayData& values) {
  const ColumnView input(values);
  ColumnBuilder output(Type::of(kText));
  for (std::int64_t row = 0; row < values.length; ++row) {
    input.is_null(row) ? output.append_null()
                       : output.append_bytes(replace_all(input.bytes(row), {"\0", 1}, ""));
  }
  return output.finish();
}

std::unique_ptr<BatchStream> cast_rows(std::unique_ptr<BatchStream> input, Schema from,
                                       WireSchema to) {
  return map_batches(std::move(input), [from = std::move(from), to = std::move(to),
                                        rows = std::int64_t{0}](const Batch& batch) mutable {
    arrow::ArrayDataVector arrays = batch->column_data();
    for (std::size_t i = 0; i < arrays.size(); ++i)
      arrays[i] = cast(arrays[i], from.at(i).type, {to.at(i).name, to[i].carried_type()}, rows);
    rows += batch->num_rows();
    return arrow::RecordBatch::Make(layout_of(to), batch->num_rows(), std::move(arrays));
  });
}

}  // namespace floodmark
