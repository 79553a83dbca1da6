// A Driver is one ADBC or ODBC connection. It serves one thread at a time.
#pragma once

#include <atomic>

#include "sql/sql_connector.h"

namespace floodmark::drivers {

// These come from an adbc:// or odbc:// URI.
struct Settings {
  std::string dialect;  // If empty, the vendor's name decides.
  std::vector<std::pair<std::string, std::string>> options;
  Names secrets;  // Values that no message may repeat.
  std::string location;
};

struct Result {
  // A column with no exact type is kOther, and its values are binary.
  Schema columns;
  std::unique_ptr<BatchStream> rows;
};

class Driver {
 public:
  Driver(Settings settings, Context context, Purpose purpose)
      : settings_(std::move(settings)), context_(std::move(context)), purpose_(purpose) {}
  virtual ~Driver() = default;

  const Settings& settings() const { return settings_; }
  const Context& context() const { return context_; }
  Purpose purpose() const { return purpose_; }
  const std::string& location() const { return settings_.location; }

  virtual std::string vendor() = 0;
  // Neither traces the statement. The rows must not outlive the Driver.
  virtual std::int64_t execute(const std::string& sql) = 0;
  virtual Result read(const std::string& sql) = 0;
  // Returns a small result as text.
  std::vector<Row> query(const std::string& sql);
  // Counts the rows so far, if the driver fetches them one by one. Safe from any thread.
  std::int64_t fetched() const { return fetched_; }

  // Until begin(), each statement commits.
  virtual void begin() = 0;
  virtual void end(bool commits) = 0;

  // Lists the tables and views with this name, or all if it is empty.
  virtual std::vector<TableName> tables(const std::string& name) = 0;
  virtual Names primary_key(const TableName& table) = 0;
  // Lists the tables that a delete from this one cascades to, or nothing if the driver cannot tell.
  virtual std::optional<Names> cascades_from(const TableName& /*table*/) { return std::nullopt; }

  // `state` is a SQLSTATE, or empty.
  [[noreturn]] void fail_with(std::string_view state, std::string message) const;

 protected:
  void count_fetch() const { ++fetched_; }

 private:
  Settings settings_;
  Context context_;
  Purpose purpose_;
  mutable std::atomic<std::int64_t> fetched_ = 0;
};

// Whether a database of this vendor runs in our own process, with no server.
bool is_embedded(std::string_view vendor);

std::unique_ptr<Driver> open_adbc(const Settings& settings, const Context& context,
                                  Purpose purpose);
std::unique_ptr<Driver> open_odbc(const Settings& settings, const Context& context,
                                  Purpose purpose);

}  // namespace floodmark::drivers
