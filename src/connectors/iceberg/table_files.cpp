#include "connectors/iceberg/table_files.h"

#include "connectors/iceberg/catalog/metadata.h"
#include "lake/scan.h"

namespace floodmark::iceberg {

TableFiles::TableFiles(std::shared_ptr<files::ObjectStore> store, std::string location)
    : store_(std::move(store)), location_(std::move(location)) {}

std::string TableFiles::path_of(const std::string& url) const {
  const files::Place place = place_at(url);
  if (place.root != store_->url(""))
    refuse("the Iceberg table at {} has a file in another store, {}.", location_,
           excerpt(url, 200));
  return place.path;
}

std::string TableFiles::url_of(const std::string& path) const {
  const files::Place own = place_at(location_);
  if (own.account.empty()) return location_.substr(0, location_.size() - own.path.size()) + path;
  const auto at = location_.find('@');
  const auto slash = path.find('/');
  return location_.substr(0, location_.find("//") + 2) + path.substr(0, slash) +
         location_.substr(at, location_.find('/', at) - at) + path.substr(slash);
}

std::string TableFiles::data_folder(const Json& metadata) const {
  return path_of(property(metadata, "write.data.path", files::join_path(location_, "data")));
}

template <typename Parse>
auto TableFiles::read_avro(const std::string& url, const Parse& parse) const {
  const files::Input input = lake::input_of_live_file(store_, {path_of(url)});
  const auto file = input.open();
  const auto bytes = input.must(file->ReadAt(0, input.must(file->GetSize())));
  try {
    return parse(std::string_view(*bytes));
  } catch (const BadValue& cause) {
    fail(ErrorKind::kData, "{}: {}.", input.name, cause.what());
  }
}

std::shared_ptr<const AvroFile> TableFiles::manifest_list(const Json& snapshot) const {
  if (!member(snapshot, "manifest-list").is_string()) return nullptr;
  return read_avro(snapshot.at("manifest-list"),
                   [](std::string_view bytes) { return std::make_shared<const AvroFile>(bytes); });
}

Manifests TableFiles::manifests_of(const Json& snapshot) {
  std::vector<ListedManifest> listed;
  for (const Json& url : member(snapshot, "manifests"))
    listed.push_back({.url = url, .snapshot_id = snapshot.at("snapshot-id")});
  if (member(snapshot, "manifest-list").is_string())
    listed = read_avro(snapshot.at("manifest-list"), [&snapshot](std::string_view bytes) {
      std::vector<ListedManifest> found = manifests_in(AvroFile(bytes));
      const Json& total = member(member(snapshot, "summary"), "total-data-files");
      if (found.empty() && total.is_string() && total != "0")
        throw BadValue("it ends before its first manifest");
      return found;
    });
  Manifests manifests;
  for (ListedManifest& each : listed) {
    auto& known = manifests_[each.url];
    if (!known) {
      known = read_avro(each.url, [&each](std::string_view bytes) {
        // A file that is cut between two blocks would otherwise look whole.
        if (std::ssize(bytes) < each.length)
          throw BadValue("it is shorter than its manifest list says");
        each.length = std::ssize(bytes);
        return std::make_shared<const Manifest>(each, bytes);
      });
    }
    manifests.push_back(known);
  }
  return manifests;
}

}  // namespace floodmark::iceberg
