// Finds NULLs that a table's columns cannot hold, before the engine sees them.
#pragma once

#include "contract/load.h"

namespace floodmark {

// The check throws BadRow if one of these columns is NULL. It passes a row that deletes its key,
// and a value that the log did not send.
RowCheck null_check(Names required, const PartialRows& partial);

}  // namespace floodmark
