// Writes Arrow rows to a table, all or nothing.
//
//   floodmark::DBWriter writer(lake, {.table = "raw.orders"});
//   writer.run(reader.run(strategy));
//
// It creates a missing table, and adds and widens columns as ingest() does. Threads may share it.
#pragma once

#include <string>

#include "floodmark/connection.h"
#include "floodmark/stream.h"

namespace floodmark {

enum class IfExists : std::uint8_t {
  kAppend,
  kIgnore,  // Write nothing, and leave the stream unread.
  kError,
  kReplaceEntireTable,  // Drop its rows, and also its columns and key if they differ.
};

struct WriterOptions {
  std::string table;
  IfExists if_exists = IfExists::kAppend;
};

class DBWriter {
 public:
  DBWriter(Connection connection, WriterOptions options);

  // Both return the number of rows written, and throw Error.
  std::int64_t run(const Stream& rows) const;
  std::int64_t run(arrow::RecordBatchReader& rows) const;

 private:
  Connection connection_;
  WriterOptions options_;
};

}  // namespace floodmark
