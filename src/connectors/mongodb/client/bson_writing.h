// Converts cells to BSON. A value that does not fit exactly throws BadValue.
#pragma once

#include "connectors/mongodb/client/document.h"
#include "data/cells.h"

namespace floodmark::mongodb {

// NULL becomes null. In a column of JSON, which has a null of its own, the field is left out.
void add_cell(const Document& document, const WireColumn& column, const ColumnView& cells,
              std::int64_t row);

}  // namespace floodmark::mongodb
