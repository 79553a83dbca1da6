// A request as it applies to its source. Making one runs every check that needs no destination.
#pragma once

#include "plan/job/request.h"
#include "plan/job/selection.h"
#include "state/checkpoint.h"

namespace floodmark {

// What the source's mark is stored under.
std::string source_id_of(const ResolvedRequest& request, const Source& source);

struct Job {
  Job(const ResolvedRequest& request, Source& source, const NameRules& rules,
      const Context& context);

  bool is_backfill() const { return cursor && request.interval_end; }
  // Whether it reads from a mark, and stores the next.
  bool keeps_mark() const { return cursor && !is_backfill() && request.strategy != kReplace; }
  bool cursor_is_stored() const { return spec.cursor && spec.stores_every_column(); }
  bool rewrites_every_row() const {
    return request.full_refresh || request.strategy == kReplace ||
           (request.strategy == kCdc && request.scope.empty());
  }
  // A row that the source hides must not be taken for one that is gone.
  Completeness completeness() const;
  // The --interval flags in the cursor's type.
  Window interval(ValueKind kind) const;

  const ResolvedRequest& request;
  std::string source_id;
  Selection selection;
  std::optional<Cursor> cursor;  // The source's.
  Names repeatable_key;          // In the source, if several of its rows may compete for one key.
  Schema sort_key;               // The declared key in the source, if it arrives as it is there.
  Names volatile_columns;  // Those that SQL fills from the clock or by chance, anew in each read.
  Fingerprint fingerprint;
  LoadSpec spec;  // All but what depends on the destination's state.
};

}  // namespace floodmark
