// Reads the rows of data files, without those that are deleted. The format must outlive each
// stream.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// Returns an Input whose file, if it is gone, fails as transient: another program may have
// compacted and vacuumed it since the table was loaded.
files::Input input_of_live_file(const std::shared_ptr<files::ObjectStore>& store,
                                const files::FileEntry& file);

// Counts the deleted rows too.
std::int64_t stored_rows(const TableFormat& format, const DataFile& file);
Positions live_positions(const TableFormat& format, const DataFile& file);
std::int64_t live_rows(const TableFormat& format, const DataFile& file);
bool has_rows(const TableFormat& format, const Snapshot& table);

// Chooses the rows to read from a file, or all of them by nullopt.
using RowChoice = std::function<std::optional<Positions>(const DataFile&)>;

// `choose` is asked for each file in turn, and by default chooses its live rows.
std::unique_ptr<BatchStream> scan(const TableFormat& format, std::vector<DataFile> files,
                                  Schema columns, RowChoice choose = {});

}  // namespace floodmark::lake
