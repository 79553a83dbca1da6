#pragma once

#include "lake/table_format.h"

namespace floodmark::files {

inline constexpr std::string_view kManifestFolder = "_floodmark";

// Refuses an option that the format would ignore.
void check_write_options(const WriteOptions& options);

// Opens a folder of data files, which numbered manifests list. Options that are not given are those
// that the folder was written with.
std::shared_ptr<lake::TableFormat> open_folder(std::shared_ptr<ObjectStore> store, std::string path,
                                               const WriteOptions& options);

}  // namespace floodmark::files
