#include "lake/write/pages.h"

namespace floodmark::lake {
namespace {

using files::join_path;

std::string page_folder(const TableFormat& format) {
  return join_path(format.path(), "_floodmark_pages");
}
std::string retired_folder(const TableFormat& format) {
  return join_path(page_folder(format), "retired");
}

void copy_page(files::ObjectStore& store, const std::string& name, const std::string& from,
               const std::string& to) {
  if (const auto text = store.read_if_present(join_path(from, name)))
    store.put(join_path(to, name), *text);
}

}  // namespace

std::optional<std::string> read_page(const TableFormat& format, const std::string& name) {
  auto text = format.store()->read_if_present(join_path(page_folder(format), name));
  return text ? text : format.store()->read_if_present(join_path(retired_folder(format), name));
}

void write_pages(TableFormat& format, const PageUpdate& pages, std::int64_t unused_before) {
  files::ObjectStore& store = *format.store();
  const std::string folder = page_folder(format);
  std::set<std::string> missing = pages.kept;
  for (const files::FileEntry& file : store.list(folder, files::Depth::kFolder)) {
    const std::string name = files::file_name(file.path);
    if (missing.erase(name) > 0 || file.written_at() > unused_before) continue;
    if (format.shared() != nullptr) copy_page(store, name, folder, retired_folder(format));
    store.remove(file.path);
  }
  for (const auto& [name, text] : pages.added) {
    store.put(join_path(folder, name), text);
    missing.erase(name);
  }
  for (const std::string& name : missing) copy_page(store, name, retired_folder(format), folder);
}

void remove_retired_pages(const TableFormat& format, std::int64_t retired_before) {
  for (const files::FileEntry& file :
       format.store()->list(retired_folder(format), files::Depth::kFolder)) {
    if (file.written_at() < retired_before) format.store()->remove(file.path);
  }
}

}  // namespace floodmark::lake
