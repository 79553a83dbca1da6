#include "lake/zoned_nanoseconds.h"

#include "base/sql_tokens.h"
#include "data/cell_text.h"
#include "data/time_text.h"

namespace floodmark::lake {
namespace {

std::shared_ptr<arrow::ArrayData> cut_times(const arrow::ArrayData& values, const Column& column,
                                            std::map<std::string, std::string>& examples) {
  const ColumnView view(values);
  ColumnBuilder whole(column.type);
  for (std::int64_t row = 0; row < values.length; ++row) {
    const std::int64_t nanos = view.is_null(row) ? 0 : view.integer(row);
    // The lowest values would be cut out of range, and the highest stands for infinity.
    const bool is_extreme = nanos < 1000 - kInfiniteTime || nanos == kInfiniteTime;
    const std::int64_t excess = is_extreme ? 0 : (nanos % 1000 + 1000) % 1000;
    if (excess != 0 && !examples.contains(column.name))
      examples[column.name] = cell_text(view, column.type, row);
    view.is_null(row) ? whole.append_null() : whole.append_fixed(nanos - excess);
  }
  return whole.finish();
}

// Whether the item truncates, or casts to a type no finer than microseconds.
bool rounds_times(const std::string& item, const Type& result) {
  const bool is_coarse = (result.is_timestamp() || result.kind == kDate || result.kind == kTime) &&
                         result.size <= kMicrosecondDigits;
  return (is_coarse && contains(item, "::")) ||
         std::ranges::any_of(tokenize(item), [is_coarse](const Token& token) {
           return token.is("date_trunc") || token.is("time_bucket") ||
                  (is_coarse && token.is("cast"));
         });
}

bool mentions_column(const std::string& item, const std::string& name) {
  const std::vector<Token> tokens = tokenize(item);
  // A hidden column is not loaded.
  if (tokens.back().text.starts_with("_floodmark_")) return false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_name =
        tokens[i].kind == Token::Kind::kWord || tokens[i].kind == Token::Kind::kQuotedName;
    if (is_name && equal_ignoring_case(tokens[i].unquoted(), name) &&
        (i == 0 || !tokens[i - 1].is("as")))
      return true;
  }
  return false;
}

}  // namespace

std::unique_ptr<BatchStream> ZonedNanoseconds::cut(std::unique_ptr<BatchStream> rows,
                                                   const Schema& columns) {
  examples_.clear();
  return map_batches(std::move(rows), [this, columns](const Batch& batch) {
    arrow::ArrayDataVector arrays = batch->column_data();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Type& type = columns[i].type;
      if (type.kind == kTimestampTz && type.size == kNanosecondDigits)
        arrays[i] = cut_times(*arrays[i], columns[i], examples_);
    }
    return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(arrays));
  });
}

void ZonedNanoseconds::check(const Names& items, const Schema& columns,
                             const Schema& result) const {
  for (const auto& [name, example] : examples_) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      const bool loses =
          find_column(columns, items[i]) != nullptr
              ? items[i] == name
              : mentions_column(items[i], name) && !rounds_times(items[i], result.at(i).type);
      if (loses)
        fail(ErrorKind::kData,
             "column \"{0}\": '{1}' is finer than a microsecond, which a query cannot keep with a "
             "zone. Keep it with --columns {0}:text, or round it in --select, with CAST({2} AS "
             "timestamptz) AS {2}.",
             name, example, enclose(name, '"'));
    }
  }
}

}  // namespace floodmark::lake
