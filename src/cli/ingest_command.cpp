#include "cli/loading.h"

namespace floodmark::cli {
namespace {

struct IngestOptions {
  IngestRequest request;
  TablesRequest many;
  Watching watching;
};

Flags ingest_command_flags(IngestOptions& given) {
  Flags flags = options::ingest_flags(given.request, say_note);
  std::erase_if(flags, [](const Flag& flag) { return flag.name == "progress"; });
  return flags + options::tables_flags(given.many) + watching_flags(given.watching);
}

}  // namespace

Command ingest_command() {
  const auto options = std::make_shared<IngestOptions>();
  return {.name = "ingest",
          .help = "Load a table, or what is new in it; with a pattern, many tables",
          .flags = ingest_command_flags(*options),
          .run =
              [options](Invocation& invocation) {
                auto& [request, many, watching] = *options;
                if (!take_as_many(request, many)) return load_table(request, watching, invocation);
                return load_tables(many, watching, invocation);
              },
          .examples = {"floodmark ingest --source-uri sqlite:///shop.db --source-table orders",
                       "floodmark ingest --source-uri \"$SHOP\" --source-table orders \\\n"
                       "  --incremental-strategy merge --incremental-key updated_at",
                       "floodmark ingest --source-uri \"$SHOP\" --source-table 'public.*' \\\n"
                       "  --dest-uri duckdb:///lake.duckdb --dest-table 'raw.*'"}};
}

}  // namespace floodmark::cli
