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
          .flags = run_file_flags(options->request, options->full_refresh) +
                   monitoring_flags(options->monitoring),
          .run = [options](Invocation& invocation) { return run(*options, invocation); },
          .examples = {"floodmark run shop.yaml",
                       "floodmark run shop.yaml --only orders --only 'sales.*' --dry-run",
                       "floodmark run shop.yaml --metrics-file shop.prom"},
          .argument = "FILE",
          .argument_help = "The source, the destination and the tables"};
}

}  // namespace floodmark::cli
