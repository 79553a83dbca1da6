// The flags of the commands that take no Transfer.
#include "options/flags.h"

namespace floodmark::options {

Flags run_file_flags(TablesRequest& request, bool& full_refresh) {
  Flag source = source_uri_flag(request.source_uri);
  source.use = kOptional;
  return grouped("Overriding the file", {source, dest_uri_flag(request.dest_uri)}) +
         tables_flags(request) +
         grouped("Many tables",
                 {{"dry-run", "", "Make every check and print the plans, but change nothing",
                   turn_on(request.dry_run)},
                  {"full-refresh", "", "Forget the marks and reload the tables",
                   turn_on(full_refresh)}}) +
         streaming_flags(request.streaming);
}

Flags discover_flags(DiscoverRequest& request) {
  Flag destination = dest_uri_flag(request.dest_uri);
  destination.help = "The destination to write into the run file";
  destination.other_variable.clear();
  return grouped("Source",
                 {source_uri_flag(request.source_uri),
                  {"source-table", "PATTERN",
                   "The tables to list, such as 'public.*' (default: those of the URI's database)",
                   text(request.source_table)}}) +
         grouped("Run file", {destination,
                              {"dest-table", "PATTERN",
                               "Where the tables go, such as 'raw.*' (default: as in the source)",
                               text(request.dest_table)}});
}

Flags capture_flags(CaptureRequest& request) {
  return grouped("Source",
                 {source_uri_flag(request.source_uri),
                  {"slot", "NAME", "One slot, as capture status names it", text(request.slot)}});
}

Flags capture_dest_flags(CaptureRequest& request) {
  return grouped("Destination",
                 {{"dest-uri", "URI", "Where the copies are, if the source has no slots",
                   text(request.dest_uri)}});
}

Flags state_flags(StateRequest& request) {
  return grouped("Destination",
                 {dest_uri_flag(request.dest_uri),
                  {"dest-table", "TABLE", "The destination table", text(request.dest_table)},
                  {"state-name", "NAME", "One source of the table, as state show names it",
                   text(request.state_name)}});
}

Flags maintain_flags(MaintainRequest& request) {
  return grouped(
      "Destination",
      {with(dest_uri_flag(request.dest_uri).in_file,
            {"dest-uri", "URI", "A Delta table, a folder of them, or an Iceberg catalog",
             text(request.dest_uri), kRequired, "DESTINATION_URI"}),
       {"dest-table", "TABLE", "One table (default: all that floodmark loads there)",
        text(request.dest_table)},
       {"dry-run", "", "Count what would be done, but change nothing", turn_on(request.dry_run)}});
}

}  // namespace floodmark::options
