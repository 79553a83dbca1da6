#include "sql/write/gone_rows.h"

#include "base/failure.h"

// In all statements here, t is the table and r one that refers to it.

namespace floodmark {

GoneRows::GoneRows(SqlConnection& connection, StagedRows& staged, Names key,
                   std::vector<Reference> references)
    : connection_(connection),
      dialect_(connection.dialect()),
      staged_(staged),
      key_(std::move(key)),
      references_(std::move(references)),
      list_(stored(fmt::format("SELECT {} FROM {} WHERE 1 = 0", dialect_.quote_all(key_),
                               staged.target()))) {
  staged.list_deletes_in(list_);
}

// Returns the name of a temporary table with the result.
std::string GoneRows::stored(const std::string& select) {
  const TableName table = staged_.new_temporary();
  connection_.execute(fmt::format("{} AS {}", dialect_.create_staging(table), select));
  return dialect_.table(table);
}

std::string GoneRows::is_in(const std::string& keys, std::string_view alias) const {
  return fmt::format("({}) IN (SELECT {} FROM {})", dialect_.quote_all(key_, alias),
                     dialect_.quote_all(key_), keys);
}

bool GoneRows::delete_unreferenced() {
  if (is_empty()) return false;
  Names conditions = {is_in(list_, "t")};
  for (const Reference& reference : references_) {
    Names equal;
    for (std::size_t i = 0; i < reference.columns.size(); ++i) {
      equal.push_back(dialect_.quote_all({reference.columns[i]}, "t") + " = " +
                      dialect_.quote_all({reference.from_columns.at(i)}, "r"));
    }
    conditions.push_back(fmt::format("NOT EXISTS (SELECT 1 FROM {} AS r WHERE {})",
                                     dialect_.table(reference.from), all_of(equal)));
  }
  const std::string free =
      stored(fmt::format("SELECT {} FROM {} AS t WHERE {}", dialect_.quote_all(key_, "t"),
                         staged_.target(), all_of(conditions)));
  const std::int64_t rows = connection_.execute(dialect_.delete_from(list_, is_in(free, "t")));
  if (rows > 0) connection_.execute(dialect_.delete_from(staged_.target(), is_in(free, "t")));
  left_ -= rows;
  return rows > 0;
}

void GoneRows::check_nothing_follows(
    const TableName& table, const std::function<const GoneRows*(const TableName&)>& gone_from) {
  for (const Reference& reference : references_) {
    if (is_empty() || !reference.follows_deletes) continue;
    const GoneRows* child = gone_from(reference.from);
    const std::string following = stored(fmt::format(
        "SELECT {} FROM {} AS r WHERE ({}) IN (SELECT {} FROM {} AS t WHERE {})",
        dialect_.quote_all(child != nullptr ? child->key_ : reference.from_columns, "r"),
        dialect_.table(reference.from), dialect_.quote_all(reference.from_columns, "r"),
        dialect_.quote_all(reference.columns, "t"), staged_.target(), is_in(list_, "t")));
    if (child != nullptr)
      connection_.execute(dialect_.delete_from(following, child->is_in(child->list_, "t")));
    if (const std::int64_t rows = connection_.count("SELECT COUNT(*) FROM " + following);
        rows > 0) {
      fail(ErrorKind::kData,
           "{} rows of {} refer to rows that this run deletes from {}, and a foreign key would "
           "delete or change them. Load both tables with cdc or replace, or remove those rows.",
           rows, to_string(reference.from), to_string(table));
    }
  }
}

std::string GoneRows::delete_statement() const {
  return dialect_.delete_from(staged_.target(), is_in(list_, "t"));
}

}  // namespace floodmark
