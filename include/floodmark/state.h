// The marks that ingest() keeps in a destination. Changes take the table's lock, as a load does.
#pragma once

#include "floodmark/context.h"
#include "floodmark/error.h"
#include "floodmark/request.h"

namespace floodmark {

struct StateRequest {
  std::string dest_uri = kDefaultDestUri;
  std::string dest_table;  // show_state takes every table if this is empty.
  std::string state_name;  // A source as show_state names it. Empty: all of the table's sources.
};

struct StateEntry {
  std::string table;
  std::string source;
  std::string cursor;
  // A mark that was set by hand is text until a run gives it its cursor's type.
  std::optional<Value> mark;
  bool set_by_hand = false;
  std::optional<Value> backfilled_to;  // How far an unfinished stepped backfill has got.
  std::int64_t open_transactions = 0;  // The next run will look back for these transactions' rows.
  std::string updated_at;
  std::int64_t loaded_files = 0;  // Counted only with filesystem_incremental.
  std::string position;           // The table's position in its source's log, if that is read.
};

std::vector<StateEntry> show_state(const StateRequest& request, const Context& context = {});

// The next run reads from `value` on, whatever its cursor or filter.
void set_state(const StateRequest& request, const std::string& value, const Context& context = {});

// Forgets marks and keeps the rows. Returns how many marks there were.
std::int64_t reset_state(const StateRequest& request, const Context& context = {});

}  // namespace floodmark
