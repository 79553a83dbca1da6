// A request resolved against its source. Making one runs every check that needs no destination.
#pragma once

#include "plan/job/request.h"
#include "plan/job/selection.h"
#include "state/checkpoint.h"

namespace floodmark {

// Returns the name under which this source's state is stored.
std::string source_id_of(const ResolvedRequest& request, const Source& source);
// Refuses a rule that infers deletes, unless the source gives every row. It needs no columns.
void check_is_whole(const ResolvedRequest& request, WriteRule rule, const Source& source);

struct Job {
  Job(const ResolvedRequest& request, Source& source, const NameRules& rules,
      const Context& context, const KnownDocuments& known);

  bool is_backfill() const { return cursor && request.interval_end; }
  // Whether the run resumes from a mark and stores a new one.
  bool keeps_mark() const { return cursor && !is_backfill() && request.strategy != kReplace; }
  bool cursor_is_stored() const { return spec.cursor && spec.stores_every_column(); }
  bool rewrites_every_row() const {
    return request.starts_over() || (request.strategy == kCdc && request.scope.empty() &&
                                     request.soft_delete.empty() && request.rejects.empty());
  }
  // A run that deletes needs every row, or one that a policy hides would look deleted.
  Completeness completeness() const;
  // Parses --interval-start and --interval-end as values of this kind.
  Window interval(ValueKind kind) const;

  const ResolvedRequest& request;
  std::string source_id;
  Selection selection;
  std::optional<Cursor> cursor;  // As the source names and types it.
  Names repeatable_key;          // The key's source columns, if several rows may share a key.
  Schema sort_key;               // The source's declared key, if it is loaded unconverted.
  Names volatile_columns;        // These differ in each read, by volatile SQL or an unstable mask.
  Fingerprint fingerprint;
  LoadSpec spec;  // Lacks the fields that depend on the destination's state.
};

}  // namespace floodmark
