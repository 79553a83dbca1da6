#pragma once

#include "contract/source.h"
#include "floodmark/hwm.h"

namespace floodmark {

// One read of a DBReader, as its strategy sees it.
struct Reading {
  std::unique_ptr<Source> source;
  Query query;
  std::optional<Hwm> hwm;  // Its entity and kind are filled in.
  Cursor cursor;           // Set only if there is an hwm.
};

}  // namespace floodmark
