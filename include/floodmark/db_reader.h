// Reads a table or a query as Arrow, all of it or only what is new.
//
//   floodmark::DBReader reader(shop, {.source = "public.orders",
//                                     .hwm = floodmark::Hwm{.name = "orders", .expression =
//                                     "id"}});
//   floodmark::IncrementalStrategy strategy(store);
//   for (const auto& batch : reader.run(strategy)) use(*batch);
//   strategy.commit();
//
// Every method throws Error. A reader serves one thread at a time; its streams may outlive it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "floodmark/read_strategy.h"
#include "floodmark/stream.h"

namespace floodmark {

// Splits a read into parts that together hold each row once, NULLs included. PostgreSQL reads them
// side by side under one snapshot; SQLite and DuckDB, one after another in one transaction.
struct Partitioning {
  enum class Mode : std::uint8_t {
    kRange,   // For numbers, dates and times.
    kHash,    // For any type.
    kModulo,  // For integers.
  };

  std::string column;  // A name, or SQL.
  int count = 1;
  Mode mode = Mode::kRange;
  // These only decide where ranges are split, and filter no rows. They default to the column's
  // least and greatest values.
  std::optional<Value> lower;
  std::optional<Value> upper;
};

struct ReaderOptions {
  std::string source;                         // schema.table, or "query:SELECT ...".
  std::vector<std::string> columns;           // Names or SQL. Empty: all.
  std::string where;                          // SQL.
  std::string hint;                           // Goes after SELECT, as /*+ hint */.
  std::map<std::string, std::string> schema;  // Overrides column types, as in --columns.
  std::optional<Hwm> hwm;
  std::optional<Partitioning> partitioning;
};

class DBReader {
 public:
  DBReader(const Connection& connection, ReaderOptions options);

  // The overloads without a strategy use SnapshotStrategy.
  Stream run() const;
  Stream run(ReadStrategy& strategy) const;

  // Whether run() would give a row. It reads one at most, and moves no mark.
  bool has_data() const;
  bool has_data(ReadStrategy& strategy) const;
  // Throws Error (kData) where has_data() is false.
  void raise_if_no_data() const;
  void raise_if_no_data(ReadStrategy& strategy) const;

 private:
  friend class BatchStrategy;
  struct Shared;

  Reading open() const;
  // While the result lives, a session that a read has finished with is kept for the next.
  std::shared_ptr<void> keep_session() const;

  std::shared_ptr<Shared> shared_;
};

}  // namespace floodmark
