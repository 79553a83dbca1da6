// A receipt lists the files that another process has written for a load.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

struct Receipt {
  std::string identity;   // That process found the table in this state.
  bool is_final = false;  // If false, the files are staged Arrow files, not the table's own.
  std::vector<DataFile> files;

  // Other programs' appends and compactions do not change this.
  static std::string identity_of(const Snapshot& table);
  std::string text() const;
  // Fails unless the files are there, and were written for this table, whose data is in `folder`.
  static Receipt check(const std::string& text, const TableFormat& format, const Snapshot& table,
                       const std::string& folder);
  // Reads the files back. `plan` is the one by which the table's own files are written.
  std::unique_ptr<BatchStream> read(const std::shared_ptr<files::ObjectStore>& store,
                                    const files::DataFilePlan& plan, const Schema& columns) const;
};

}  // namespace floodmark::lake
