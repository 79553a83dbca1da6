#include "base/failure.h"
#include "cli/loading.h"
#include "options/run_file.h"

namespace floodmark::cli {
namespace {

struct RunOptions {
  TablesRequest request;
  Monitoring monitoring;
  bool full_refresh = false;
};

Flags run_command_flags(RunOptions& given) {
  Flag source = source_uri_flag(given.request.source_uri);
  source.use = kOptional;
  return grouped("Overriding the file", {source, dest_uri_flag(given.request.dest_uri)}) +
         tables_flags(given.request) +
         grouped("Many tables",
                 {{"dry-run", "", "Make every check and print the plans, but change nothing",
                   turn_on(given.request.dry_run)},
                  {"full-refresh", "", "Forget the marks and reload the tables",
                   turn_on(given.full_refresh)}}) +
         streaming_flags(given.request.streaming) + monitoring_flags(given.monitoring);
}

int run(RunOptions& options, Invocation& invocation) {
  if (invocation.argument.empty())
    refuse("run needs a file. floodmark discover --yaml writes one to start from.");
  try {
    read_run_file(invocation.argument, options.request, invocation.flags, invocation.typed,
                  say_note);
  } catch (const Error&) {
    record_refusal(options.monitoring, options.request.dry_run);
    throw;
  }
  for (IngestRequest& table : options.request.tables)
    table.full_refresh = table.full_refresh || options.full_refresh;
  return load_tables(options.request, options.monitoring, invocation);
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  return {.name = "run",
          .help = "Load the tables of a YAML file",
          .flags = run_command_flags(*options),
          .run = [options](Invocation& invocation) { return run(*options, invocation); },
          .examples = {"floodmark run shop.yaml",
                       "floodmark run shop.yaml --only orders --only 'sales.*' --dry-run",
                       "floodmark run shop.yaml --metrics-file shop.prom"},
          .argument = "FILE",
          .argument_help = "The source, the destination and the tables"};
}

}  // namespace floodmark::cli
