// A database in memory, as a source and as a destination, for tests of the planner and the run.
// Its one table has the integer columns id, ts and v, with id as the key.
#pragma once

#include "contract/connector.h"

namespace floodmark {

using Integers = std::vector<std::optional<std::int64_t>>;
using MemoryRows = std::vector<Integers>;

struct MemoryTable {
  bool exists = false;
  MemoryRows rows;
  std::vector<StoredState> states;

  // As a source.
  Names key = {"id"};
  ValueKind cursor_kind = ValueKind::kInteger;
  Wholeness full_scan = Wholeness::kAlways;
  std::vector<OpenTransaction> open_transactions;
  std::string late_commit_risk;
  std::function<void()> on_open = [] {};
  std::int64_t rows_read = 0;

  // As a destination.
  std::vector<WriteStrategy> strategies = {kReplace, kAppend, kMerge, kUpsert, kCdc};
  int locks = 0;
  int commits = 0;
};

class MemoryConnector : public Connector {
 public:
  MemoryConnector(const Context& context, std::string location, MemoryTable& table)
      : Connector(context), location_(std::move(location)), table_(table) {}

  std::unique_ptr<Source> open_source(const Relation& relation) override;
  std::unique_ptr<Destination> open_destination(const TableName& name) override;

 private:
  std::string location_;
  MemoryTable& table_;
};

Schema memory_columns();
std::unique_ptr<BatchStream> stream_of(const MemoryRows& rows, const WireSchema& columns);

}  // namespace floodmark
