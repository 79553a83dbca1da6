#include "connectors/drivers/connection.h"

#include "transform/cast.h"

namespace floodmark::drivers {

std::int64_t DriverConnection::execute(const std::string& sql) {
  driver_->context().trace(sql);
  return driver_->execute(sql);
}

std::vector<Row> DriverConnection::query(const std::string& sql) {
  driver_->context().trace(sql);
  return driver_->query(sql);
}

std::unique_ptr<BatchStream> DriverConnection::read_as(const std::string& sql,
                                                       const WireSchema& columns) {
  driver_->context().trace(sql);
  Result result = driver_->read(sql);
  if (result.columns.size() != columns.size()) fail_changed_columns();
  return cast_rows(std::move(result.rows), result.columns, columns);
}

void DriverConnection::write(const TableName& table, const WireSchema& columns, BatchStream& rows) {
  constexpr std::int64_t kMostRows = 1000;  // SQL Server's limit.
  insert_literals(
      dialect().table(table), columns, rows,
      [this](const WireColumn& column) { return writer_for(column); },
      [this](const std::string& sql) { driver_->execute(sql); }, kMostRows);
}

}  // namespace floodmark::drivers
