// Runs a SqlConnection over a Driver. Rows are written as literals, which every driver takes.
#pragma once

#include "connectors/drivers/driver.h"
#include "sql/dialect/literal_rows.h"

namespace floodmark::drivers {

class DriverConnection : public SqlConnection {
 public:
  explicit DriverConnection(std::unique_ptr<Driver> driver) : driver_(std::move(driver)) {}

  std::string location() const override { return driver_->location(); }
  std::int64_t execute(const std::string& sql) override;
  std::vector<Row> query(const std::string& sql) override;
  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override;
  std::optional<TableDefinition> definition_to_rebuild(const TableName& /*table*/) override {
    return std::nullopt;
  }

 protected:
  Driver& driver() const { return *driver_; }
  virtual LiteralWriter writer_for(const WireColumn& column) const = 0;
  // Returns the rows of `sql`, cast exactly to `columns`.
  std::unique_ptr<BatchStream> read_as(const std::string& sql, const WireSchema& columns);

 private:
  std::unique_ptr<Driver> driver_;
};

// This uses PostgreSQL's own catalog, locks and dialect, so it supports every strategy.
std::unique_ptr<SqlConnection> postgres_connection(std::unique_ptr<Driver> driver, Purpose purpose);
// This uses only what the driver can tell. `vendor` is in lower case.
std::unique_ptr<SqlConnection> standard_connection(std::unique_ptr<Driver> driver,
                                                   const std::string& vendor);
// Refuses an unknown dialect.
void check_dialect(const std::string& name);

}  // namespace floodmark::drivers
