#include "connectors/files/folder_source.h"

#include "connectors/files/folder.h"

namespace floodmark::files {
namespace {

class FolderSource : public ListedSource {
 public:
  FolderSource(FileSet set, std::shared_ptr<lake::TableFormat> folder, lake::Snapshot table)
      : ListedSource(std::move(set), std::move(table.parts), folder->location()),
        folder_(std::move(folder)),
        columns_(std::move(table.columns)) {}

  const Schema& columns() const override { return columns_; }

 private:
  std::unique_ptr<BatchStream> read_files(const Schema& wanted) override {
    return read_data_files(
        parts_, [folder = folder_](const DataFile& part) { return folder->open(part); }, wanted,
        [this](const DataFile& part) { counted_rows_[part.file.path] = part.rows.value(); });
  }

  std::shared_ptr<lake::TableFormat> folder_;
  Schema columns_;
};

}  // namespace

std::unique_ptr<Source> open_folder_source(FileSet set) {
  auto folder = open_folder(set.store, set.address.path, {});
  lake::Snapshot table = folder->load(Access::kRead);
  if (table.version < 0) fail(ErrorKind::kSource, "there is no table at {}.", folder->location());
  set.is_table = true;
  return std::make_unique<FolderSource>(std::move(set), std::move(folder), std::move(table));
}

}  // namespace floodmark::files
