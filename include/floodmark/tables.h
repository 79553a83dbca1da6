// Loads or compares many tables of one source.
//
//   floodmark::TablesRequest request{.source_uri = "postgresql://localhost/shop"};
//   request.tables.emplace_back().source_table = "public.*";
//   const auto report = floodmark::ingest_tables(request);
//   if (report.failures() > 0) ...
//
// Every table is checked first, and a mistake in the request stops them all. Then each commits on
// its own, and one that is refused or fails does not stop the rest. From PostgreSQL, all are read
// under one snapshot. From a log, their changes commit together where the destination allows that.
#pragma once

#include <algorithm>

#include "floodmark/ingest.h"
#include "floodmark/verify.h"

namespace floodmark {

struct TablesRequest {
  std::string source_uri;
  std::string dest_uri = kDefaultDestUri;
  // These requests' own URIs, dry_run and streaming are not used. A source_table may be a pattern,
  // and a * in a dest_table stands for the source's name. A table that is named outright is left
  // out of the patterns, and of several patterns the first counts.
  std::vector<IngestRequest> tables;
  std::vector<std::string> exclude;  // Names or patterns.
  std::vector<std::string> only;     // Names or patterns. Empty: all.
  std::int64_t jobs = 4;             // How many tables load at a time.
  bool dry_run = false;
  StreamOptions streaming;
  // The entries are meant to cover their schemas, so a table that none matches gets a warning.
  bool lists_every_table = false;
};

// With neither a report nor an error, the table was left alone because the request was refused.
template <typename Report>
struct TableResult {
  std::string name;  // The source table's name, or for a query, the destination table's.
  std::string dest_table;
  std::optional<Report> report;
  std::optional<Error> error;
};

template <typename Report>
struct TablesReport {
  std::vector<TableResult<Report>> tables;
  bool refused = false;  // The request or every table was refused, so nothing was loaded.
  double seconds = 0;

  std::int64_t failures() const {
    return std::ranges::count_if(tables, [](const auto& table) { return table.error.has_value(); });
  }
};

// These replace the Context's on_progress and on_expected. Each may be left empty. They are called
// from floodmark's own threads, one at a time.
struct TableEvents {
  std::function<void(const std::string& name)> on_start;
  std::function<void(const std::string& name, std::int64_t rows)> on_progress;
  std::function<void(const std::string& name, std::int64_t rows)> on_expected;
  std::function<void(const TableResult<IngestReport>&)> on_end;
};

// Whether the transfer names its tables by a pattern, which ingest() and verify() refuse.
bool names_many_tables(const Transfer& transfer);

// These throw Error only for what concerns every table, such as a server that cannot be reached.
TablesReport<IngestReport> ingest_tables(const TablesRequest& request, const Context& context = {},
                                         const TableEvents& events = {});
TablesReport<VerifyReport> verify_tables(const TablesRequest& request, std::int64_t samples,
                                         const Context& context = {});

}  // namespace floodmark
