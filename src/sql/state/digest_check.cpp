#include "sql/state/digest_check.h"

#include "base/digest.h"
#include "base/failure.h"

namespace floodmark {
namespace {

class DigestCheck : public EditCheck {
 public:
  DigestCheck(SqlConnection& connection, TableName table, DigestSql sql)
      : connection_(connection), table_(std::move(table)), sql_(std::move(sql)) {}

  bool is_intact(const std::string& former, std::int64_t /*rows*/,
                 const std::string& /*valid_to*/) override {
    return !former.empty() && former == seal();
  }

  std::string seal() override {
    Schema columns;
    std::string text;
    for (const StoredColumn& column : connection_.inspect(table_).value_or(TableInfo{}).columns) {
      columns.push_back({column.name, column.type});
      text += fmt::format("{} {}\n", column.name, column.type.native.name);
    }
    if (columns.empty()) return "";
    const Row row = connection_
                        .query(fmt::format("SELECT COUNT(*), {} FROM {}", sql_(columns),
                                           connection_.dialect().table(table_)))
                        .at(0);
    return digest_of(fmt::format("{}{} {}", text, cell(row, 0), cell(row, 1)), kDigestDigits);
  }

 private:
  SqlConnection& connection_;
  TableName table_;
  DigestSql sql_;
};

}  // namespace

std::unique_ptr<EditCheck> digest_check(SqlConnection& connection, TableName table, DigestSql sql) {
  return std::make_unique<DigestCheck>(connection, std::move(table), std::move(sql));
}

}  // namespace floodmark
