#pragma once

#include "contract/source.h"
#include "floodmark/context.h"
#include "floodmark/hwm.h"

namespace floodmark {

// One read of a DBReader, as its strategy sees it.
struct Reading {
  Context context;
  std::unique_ptr<Source> source;
  Query query;
  std::optional<Hwm> hwm;  // With its entity and kind filled in.
  Cursor cursor;           // If there is an hwm.
};

}  // namespace floodmark
