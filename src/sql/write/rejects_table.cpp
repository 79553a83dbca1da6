#include "sql/write/rejects_table.h"

#include "base/failure.h"
#include "data/cell_text.h"
#include "sql/write/staging_table.h"
#include "sql/write/table_changes.h"

namespace floodmark {
namespace {

// Gives the rejects as rows, in batches of bounded size.
class RejectRows : public BatchStream {
 public:
  RejectRows(const std::vector<Reject>& rejects, const WireSchema& columns, std::string table)
      : rejects_(rejects), rows_(columns), table_(std::move(table)) {}

  Batch next() override {
    for (; next_ < rejects_.size() && !rows_.full(); rows_.end_row()) {
      const auto& [id, key, column, reason, row] = rejects_[next_++];
      const std::array<std::optional<std::string>, 7> cells = {table_, key,  column, reason,
                                                               row,    now_, id};
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::optional<std::string>& text = cells.at(i);
        text ? append_text(rows_.column(i), *text) : rows_.column(i).append_null();
      }
    }
    return rows_.finish();
  }

 private:
  const std::vector<Reject>& rejects_;
  BatchBuilder rows_;
  std::string table_;
  std::string now_ = Instant{Instant::now().seconds}.text(true);
  std::size_t next_ = 0;
};

}  // namespace

RejectsTable::RejectsTable(SqlConnection& connection, TableName name, TableName loaded)
    : connection_(connection), dialect_(connection.dialect()), loaded_(std::move(loaded)) {
  if (name.schema.empty()) name.schema = loaded_.schema;
  name_ = connection.resolve(name);
  if (lower(name_.name).starts_with("_floodmark_") || name_ == loaded_)
    refuse("--rejects needs a table of its own, and {} is not one.", to_string(name_));
  const auto found = connection.inspect(name_);
  exists_ = found.has_value();
  for (const Column& column : exists_ ? columns() : Schema{}) {
    if (std::ranges::count(found.value().columns, column.name, &StoredColumn::name) == 0)
      refuse("--rejects names {}, which has no column \"{}\". Name a new table.", to_string(name_),
             column.name);
  }
}

Schema RejectsTable::columns() const {
  constexpr int kIdLength = 32;
  const Type text = dialect_.stored_type(Type::of(kText));
  return {{"table_name", text},
          {"row_key", text},
          {"column_name", text},
          {"reason", text},
          {"row_data", text},
          {"rejected_at", dialect_.stored_type(Type::of(kTimestampTz))},
          {"reject_id", dialect_.key_type({.kind = kText, .size = kIdLength}, 1)}};
}

void RejectsTable::stage(const std::vector<Reject>& rejects) {
  if (!exists_) {
    connection_.ensure_schema(name_.schema);
    connection_.ensure_shared_table(name_, column_definitions(dialect_, columns(), {"reject_id"}));
  }
  if (rejects.empty()) return;
  const WireSchema written = typed(columns());
  const TableName& staged =
      staged_.emplace(dialect_.temporary("_floodmark_rejects_" + short_name(loaded_)));
  create_staging(connection_, staged, written);
  RejectRows rows(rejects, written, to_string(loaded_));
  connection_.write(staged, written, rows);
}

void RejectsTable::forget() {
  if (!exists_) return;
  connection_.execute(dialect_.delete_from(
      dialect_.table(name_), "t.table_name = " + dialect_.text_literal(to_string(loaded_))));
}

void RejectsTable::store() {
  if (!staged_) return;
  const std::string table = dialect_.table(name_);
  const Names names = names_of(columns());
  connection_.execute(fmt::format(
      "{} SELECT {} FROM {} AS s LEFT JOIN {} AS t ON t.reject_id = s.reject_id WHERE t.reject_id "
      "IS NULL",
      dialect_.insert_into(table, dialect_.quote_all(names)), dialect_.quote_all(names, "s"),
      dialect_.table(*staged_), table));
  connection_.drop_staging(*staged_);
}

}  // namespace floodmark
