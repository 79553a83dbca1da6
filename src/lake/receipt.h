// What another process has written for a load.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

struct Receipt {
  std::int64_t version = -1;  // Of the table, as that process found it.
  bool is_final = false;  // They are parts of the table. Otherwise Arrow files of the rows read.
  std::vector<DataFile> parts;

  std::string text() const;
  // Fails unless the table is still at `version`, and has the files.
  static Receipt check(const std::string& text, const TableFormat& lake, std::int64_t version);
};

}  // namespace floodmark::lake
