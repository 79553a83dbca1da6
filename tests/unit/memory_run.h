#pragma once

#include "../throws.h"
#include "memory_connector.h"
#include "run/table_run.h"

namespace floodmark {

// Runs from one table in memory into another, with no wait before a retry.
class MemoryRun : public testing::Test {
 protected:
  MemoryRun() {
    request.source_table = "t";
    context.on_warning = [this](const std::string& message) { warnings.push_back(message); };
  }

  void follow_cursor(WriteStrategy strategy) {
    request.strategy = strategy;
    request.incremental_key = "ts";
  }

  IngestReport load() {
    return with_run([](TableRun& run, auto&... ends) { return run.load(ends...); });
  }
  IngestReport dry_run() {
    return with_run([](TableRun& run, auto&... ends) { return run.preflight(ends...).report; });
  }
  Names planned_reads() { return dry_run().plan.reads; }

  MemoryTable source{.rows = {{1, 10, 0}, {2, 20, 0}, {3, 30, 0}}};
  MemoryTable dest;
  std::string source_location = "memory://source";
  IngestRequest request;
  Context context;
  Names warnings;

 private:
  template <typename Call>
  IngestReport with_run(Call call) {
    MemoryConnector from(context, source_location, source);
    MemoryConnector to(context, "memory://dest", dest);
    IngestRequest named = request;
    name_tables(named, from, to);
    TableRun run(resolve(named, from, *to.open_destination({})), std::make_shared<RowCopier>(), {});
    return call(run, from, to);
  }
};

}  // namespace floodmark
