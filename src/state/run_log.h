// What a source's latest runs did to a table, and what they put in its columns. It is stored as
// JSON beside the checkpoint, and outlives it; docs/incremental.md describes the format.
#pragma once

#include "contract/destination.h"
#include "contract/source.h"
#include "floodmark/history.h"

namespace floodmark {

// What decided the type of a column that floodmark created from a file or from records.
enum class TypedBy : std::uint8_t {
  kValues,
  kNothing,  // It has had no value yet.
  kJson,     // Values of several kinds. Some destinations store their JSON as text.
  kOther,    // --columns, a mask or values such as 1,000; or it was not recorded.
};

// How far --copy-schema has got with a table that it created.
enum class SchemaCopy : std::uint8_t { kNone, kOwed, kDone };

struct RunLog {
  // Both are keyed by destination column. They give its mask's signature, and the source column
  // that it was loaded from ("" for an expression).
  using Masks = std::map<std::string, std::string>;
  using Origins = std::map<std::string, std::string>;

  Masks masks;
  Origins origins;
  ColumnIds column_ids;
  Names excluded;                           // The source's columns that were left out by name.
  std::map<std::string, TypedBy> typed_by;  // Keyed by destination column, for all sources.
  // The columns that hold their values as release 0.1 wrote them, for all sources.
  Names released_forms;
  Masks field_masks;    // Keyed by path. An excluded field has the signature "excluded".
  Names unseen_fields;  // Those of field_masks that no row has had yet, and that may be mistyped.
  // By path, "text" or "json" for each field of a document that is held so. For all sources.
  std::map<std::string, std::string> field_forms;
  // What the documents at each path hold, as DocumentFields.
  std::map<std::string, std::string> documents;
  std::map<std::string, int> dimensions;  // Of the source's arrays, where that is not 1.
  std::vector<PastRun> runs;              // Newest last, without their table and source.
  std::string loaded_at;                  // These three are the flags' latest values.
  std::string soft_delete;
  std::string rejects;
  Names former_rejects;         // The other tables that --rejects has named.
  bool lacks_rejected = false;  // A row may be older than the source's, since that was rejected.
  SchemaCopy schema_copy = SchemaCopy::kNone;

  // A log of format 1 records runs but no origins.
  bool has_format_1() const { return !runs.empty() && origins.empty(); }
  // Adds the run, or updates it if an earlier step has added it. The oldest run may be dropped.
  void record(const PastRun& run);
  // Gives the masks of a source column's fields to its new name too.
  void follow_rename(const std::string& was, const std::string& is);
  // Removes each run's window unless its cursor is one of the `kept` columns.
  void forget_windows(const Names& kept);

  // Parses "" as an empty log. Throws Error for a damaged or newer format.
  static RunLog parse(const std::string& json);
  std::string json() const;
};

// Returns the log of the source that loaded the table last, or an empty log.
RunLog latest_log(const TableState& target);
RunLog log_of(const TableState& target, const std::string& source);

}  // namespace floodmark
