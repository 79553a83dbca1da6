#include "floodmark/maintain.h"

#include <fmt/format.h>

#include "cli/command.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

int maintain_tables(const MaintainRequest& request, const Invocation& invocation) {
  const std::vector<MaintainedTable> tables = maintain(request, invocation.context);
  if (invocation.json) {
    show_json(report_json(tables));
    return kExitDone;
  }
  if (tables.empty()) say("no tables");
  for (const MaintainedTable& table : tables) {
    say(fmt::format("{}{}: {} files compacted{}, {} versions expired, {} files removed ({} bytes)",
                    request.dry_run ? "dry run of " : "", table.table,
                    with_commas(table.files_compacted),
                    request.dry_run ? "" : " into " + with_commas(table.files_written),
                    with_commas(table.versions_expired), with_commas(table.files_removed),
                    with_commas(table.bytes_removed)));
  }
  return kExitDone;
}

}  // namespace

Command maintain_command() {
  const auto request = std::make_shared<MaintainRequest>();
  return {
      .name = "maintain",
      .help = "Compact Delta and Iceberg tables, and remove what their retention no longer keeps",
      .flags = maintain_flags(*request),
      .run = [request](Invocation& invocation) { return maintain_tables(*request, invocation); },
      .examples = {"floodmark maintain --dest-uri delta://lake/orders",
                   "floodmark maintain --dest-uri iceberg+sqlite:///catalog.db --dry-run"}};
}

}  // namespace floodmark::cli
