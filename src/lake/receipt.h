// A receipt lists the files that another process has written for a load.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

struct Receipt {
  std::int64_t version = -1;  // That process found the table at this version.
  bool is_final = false;      // If false, the files are staged Arrow files, not the table's own.
  std::vector<DataFile> files;

  std::string text() const;
  // Fails unless the table is still at `version`, and has the files.
  static Receipt check(const std::string& text, const TableFormat& format, std::int64_t version);
};

}  // namespace floodmark::lake
