#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

struct TableLayout {
  LoadLayout layout;
  Schema loaded;  // The load's columns, with the types that the table stores.
  bool rewrites_all =
      false;  // A column widens, and readers expect it to have one type in every file.
};

// Gives `change.next` the columns and the partitioning that the load needs.
TableLayout plan_layout(const TableFormat& format, const LoadSpec& spec, Change& change);

}  // namespace floodmark::lake
