#include "sql/connection/null_check.h"

#include "base/failure.h"
#include "data/cells.h"

namespace floodmark {
namespace {

bool deletes_its_key(const arrow::RecordBatch& rows, std::int64_t row) {
  const int deletes = rows.schema()->GetFieldIndex(std::string(kDeletedColumn));
  return deletes >= 0 && ColumnView(*rows.column_data(deletes)).boolean(row);
}

bool is_unsent(const arrow::RecordBatch& rows, std::int64_t row, const Names& partial,
               const std::string& name) {
  const int unsent = rows.schema()->GetFieldIndex(std::string(kUnsentColumn));
  const auto position = std::ranges::find(partial, name);
  if (unsent < 0 || position == partial.end()) return false;
  const ColumnView flags(*rows.column_data(unsent));
  return !flags.is_null(row) && flags.bytes(row).at(position - partial.begin()) == '1';
}

}  // namespace

RowCheck null_check(Names required, const PartialRows& partial) {
  return [required = std::move(required), partial = partial.columns](const arrow::RecordBatch& rows,
                                                                     std::int64_t first) {
    for (const std::string& name : required) {
      const arrow::ArrayData& values = *rows.column_data(rows.schema()->GetFieldIndex(name));
      const ColumnView view(values);
      for (std::int64_t row = 0; values.GetNullCount() > 0 && row < values.length; ++row) {
        if (view.is_null(row) && !deletes_its_key(rows, row) &&
            !is_unsent(rows, row, partial, name))
          fail_at(name, first + row, BadValue("it is NULL, and the column is NOT NULL"));
      }
    }
  };
}

}  // namespace floodmark
