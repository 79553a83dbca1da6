#include "base/failure.h"
#include "contract/write_rule.h"
#include "options/flags.h"

namespace floodmark::options {
namespace {

Setter step(std::optional<Step>& target) {
  return [&target](const std::string& value) { target = Step::parse(value); };
}

Setter each(Names& target) {
  return [&target](const std::string& value) { target.push_back(value); };
}

// Accepts other loaders' flags that change no data, so that their commands run unchanged.
Flag ignored(const std::string& name, const std::string& value, const Setter& note) {
  return {name, value, "",
          [name, note](const std::string&) { note(fmt::format("--{} does nothing here.", name)); },
          kRepeatable};
}

Flags strategy_flags(IngestRequest& request) {
  Flag strategy{
      "incremental-strategy", "STRATEGY",
      "replace (the default), append (the default from files and Kafka), merge, upsert, "
      "delete+insert, scd2 or cdc (the default from a log)",
      [&request](const std::string& value) { request.strategy = parse_write_strategy(value); }};
  for (const WriteStrategy one : kWriteStrategies) strategy.choices.emplace_back(to_string(one));
  return grouped(
             "Writing",
             {strategy,
              {"full-refresh", "", "Forget the mark and reload the table, in one commit",
               turn_on(request.full_refresh)},
              {"partition-by", "COLUMNS",
               "Partition a folder or a lake's table; Iceberg takes day(ts) too",
               list(request.partition_by), kRepeatable},
              {"copy-schema", "",
               "Give new tables the source's constraints, defaults, indexes and comments",
               turn_on(request.copy_schema)},
              {"rejects", "TABLE",
               "Put the rows with a value that cannot be loaded there, and go on",
               text(request.rejects)},
              {"before-sql", "SQL", "Run this in the load's transaction, before the rows change",
               each(request.before_sql), kRepeatable},
              {"after-sql", "SQL",
               "Run this before the commit; an error or a false query undoes the load",
               each(request.after_sql), kRepeatable}}) +
         grouped(
             "Guards",
             {with({.is_allowed = false},
                   {"dry-run", "", "Make every check and print the plan, but change nothing",
                    turn_on(request.dry_run)}),
              {"max-deletes", "N|N%", "Fail, with nothing changed, rather than remove more rows",
               text(request.max_deletes)},
              {"max-rejects", "N",
               "Fail, with nothing changed, rather than reject more rows (default: 1000)",
               count(request.max_rejects)},
              choice<SchemaDrift>(
                  "schema-change", "RULE",
                  "evolve (the default) adds and widens columns; fail refuses all drift",
                  request.schema_change, {"evolve", "fail"}),
              {"dest-is-masked", "", "Rows that another program loaded have the same masks",
               turn_on(request.dest_is_masked)}});
}

Flags reading_flags(IngestRequest& request) {
  return grouped(
             "Reading what is new",
             {{"incremental-key", "CURSOR",
               "The column or SQL expression that tells which rows are new",
               text(request.incremental_key)},
              {"step", "STEP", "Commit in steps of the cursor, such as 1d or 100000",
               step(request.step)},
              {"lookback", "STEP", "Read this much below the mark again, such as 2h or 1000",
               step(request.lookback)},
              choice<NullCursor>("null-cursor", "RULE",
                                 "Rows whose cursor is NULL: include (the default), skip or error",
                                 request.null_cursor, {"include", "skip", "error"}),
              choice<CursorBoundary>(
                  "cursor-boundary", "BOUNDARY",
                  "closed (the default) reads the overlap again; open reads only above the mark",
                  request.cursor_boundary, {"closed", "open"}),
              {"state-name", "NAME",
               "Keep the mark under this name instead of the source's address",
               text(request.state_name)},
              {"filesystem-incremental", "", "Load each of a source's files once",
               turn_on(request.filesystem_incremental)}}) +
         grouped("Rows",
                 {{"sql-limit", "ROWS",
                   "Read this many rows at most; with a cursor, the lowest and their ties",
                   count(request.sql_limit)},
                  {"yield-limit", "PAGES", "Like --sql-limit, but counted in pages",
                   count(request.yield_limit)},
                  {"page-size", "ROWS", "The rows in a page of --yield-limit (default: 50000)",
                   count(request.page_size)}}) +
         grouped("Resources",
                 {{"extract-parallelism", "N",
                   "Read a large table on this many connections (default: half the cores, up to 4)",
                   count(request.extract_parallelism)}});
}

}  // namespace

Flags ingest_flags(IngestRequest& request, const Setter& note) {
  Flags flags = transfer_flags(request) + strategy_flags(request) + reading_flags(request) +
                streaming_flags(request.streaming);
  flags.push_back(ignored("yes", "", note));
  for (const char* name :
       {"progress", "cluster-by", "sql-backend", "sql-reflection-level", "loader-file-format",
        "loader-file-size", "pipelines-dir", "staging-bucket"}) {
    flags.push_back(ignored(name, "VALUE", note));
  }
  return flags;
}

}  // namespace floodmark::options
