#include "cli/loading.h"

namespace floodmark::cli {

Command ingest_command() {
  struct Options {
    IngestRequest request;
    TablesRequest many;
    Monitoring monitoring;
  };
  const auto options = std::make_shared<Options>();
  Flags flags = ingest_flags(options->request, say_note);
  std::erase_if(flags, [](const Flag& flag) { return flag.name == "progress"; });
  const auto run = [options](Invocation& invocation) {
    auto& [request, many, monitoring] = *options;
    if (!to_tables_request(request, many)) return load_table(request, monitoring, invocation);
    return load_tables(many, monitoring, invocation);
  };
  return {.name = "ingest",
          .help = "Load a table, or what is new in it; with a pattern, many tables",
          .flags = flags + tables_flags(options->many) + monitoring_flags(options->monitoring),
          .run = run,
          .examples = {"floodmark ingest --source-uri sqlite:///shop.db --source-table orders",
                       "floodmark ingest --source-uri \"$SHOP\" --source-table orders \\\n"
                       "  --incremental-strategy merge --incremental-key updated_at",
                       "floodmark ingest --source-uri \"$SHOP\" --source-table 'public.*' \\\n"
                       "  --dest-uri duckdb:///lake.duckdb --dest-table 'raw.*'"}};
}

}  // namespace floodmark::cli
