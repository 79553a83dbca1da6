#include "connectors/iceberg/live_files.h"

#include "connectors/iceberg/manifest/values.h"
#include "connectors/iceberg/schema.h"
#include "lake/scan.h"
#include "lake/vector_files.h"

namespace floodmark::iceberg {
namespace {

bool applies_to(const Entry& deletes, std::int64_t data_sequence) {
  return deletes.content == Content::kEqualityDeletes ? data_sequence < deletes.sequence
                                                      : data_sequence <= deletes.sequence;
}

// Returns the positions of the children that lead to the field with this id, beginning with its
// own.
std::optional<std::vector<std::size_t>> way_to(const files::Fields& fields, int id) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    auto way = fields[i].id == id ? std::vector<std::size_t>{} : way_to(fields[i].children, id);
    if (!way) continue;
    way->insert(way->begin(), i);
    return way;
  }
  return std::nullopt;
}

// A delete file has only some of a struct's fields.
Type without_required(Type type) {
  type.required = false;
  for (Column& child : type.children) child.type = without_required(child.type);
  return type;
}

// Returns the columns that hold these fields, as they last were, even if they have been dropped.
std::shared_ptr<files::ColumnMapping> mapping_for(const Json& metadata,
                                                  const std::vector<int>& ids) {
  std::vector<const Json*> schemas;
  for (const Json& schema : member(metadata, "schemas")) schemas.push_back(&schema);
  schemas.push_back(&current_schema(metadata));
  const auto found = std::make_shared<files::ColumnMapping>();
  for (const int id : ids) {
    for (auto schema = schemas.rbegin(); schema != schemas.rend() && !way_to(found->fields, id);
         ++schema) {
      const files::ColumnMapping all = mapping_of(metadata, (*schema)->at("fields"));
      const auto way = way_to(all.fields, id);
      if (!way) continue;
      found->match = all.match;
      found->columns.push_back(
          {std::to_string(id), without_required(all.columns[way->front()].type)});
      found->fields.push_back(all.fields[way->front()]);
    }
    if (!way_to(found->fields, id))
      fail(ErrorKind::kData,
           "an Iceberg delete file names the field {}, which no schema of its table has.", id);
  }
  return found;
}

}  // namespace

LiveFiles::LiveFiles(const TableFiles& files, const Json& metadata, Manifests manifests)
    : files_(files), metadata_(metadata), manifests_(std::move(manifests)) {
  for (const auto& manifest : manifests_) {
    const Json& spec = spec_fields(metadata, manifest->listed.spec_id.value());
    const bool is_partitioned = std::ranges::any_of(
        spec, [](const Json& field) { return field.at("transform") != "void"; });
    for (const Entry& entry : manifest->entries) {
      if (entry.status == Status::kDeleted) continue;
      if (entry.content == Content::kData) {
        if (!data_.emplace(files.path_of(entry.url), &entry).second)
          fail(ErrorKind::kData,
               "the Iceberg table at {} lists {} twice, which would double its rows.",
               files.location(), entry.url);
        in_order_.push_back(&entry);
      } else if (!entry.referenced.empty()) {
        own_[files.path_of(entry.referenced)].push_back(&entry);
      } else {
        shared_[entry.content == Content::kEqualityDeletes && !is_partitioned ? ""
                                                                              : entry.partition_key]
            .push_back(&entry);
      }
    }
  }
  std::ranges::stable_sort(in_order_, {}, &Entry::sequence);
  // Of one sequence number, position deletes come last, since they apply to more data files.
  for (auto& [scope, deletes] : shared_)
    std::ranges::stable_sort(deletes, {}, [](const Entry* each) {
      return std::pair(each->sequence, each->content == Content::kPositionDeletes);
    });
}

std::vector<const Entry*> LiveFiles::own_deletes(const Entry& data) const {
  const auto found = own_.find(files_.path_of(data.url));
  Entries deletes = found == own_.end() ? Entries{} : found->second;
  std::erase_if(deletes, [&data](const Entry* each) { return !applies_to(*each, data.sequence); });
  return deletes;
}

std::array<const LiveFiles::Entries*, 2> LiveFiles::shared_deletes(const Entry& data) const {
  const auto in_scope = [&](const std::string& scope) {
    const auto found = shared_.find(scope);
    return found != shared_.end() && applies_to(*found->second.back(), data.sequence)
               ? &found->second
               : nullptr;
  };
  return {in_scope(""), in_scope(data.partition_key)};
}

std::vector<lake::DataFile> LiveFiles::data_files() const {
  std::vector<lake::DataFile> all;
  for (const Entry* entry : in_order_) {
    lake::DataFile& file =
        all.emplace_back(lake::DataFile{.entry = {files_.path_of(entry->url), entry->size},
                                        .rows = entry->rows,
                                        .partition_key = entry->partition_key});
    std::set<std::string> urls;
    for (const Entry* deletes : own_deletes(*entry)) {
      urls.insert(deletes->url);
      file.deleted_rows += deletes->rows;
    }
    file.deletes = join({urls.begin(), urls.end()}, "\n");
    for (const Entries* scope : shared_deletes(*entry)) {
      if (scope != nullptr)
        file.shared_deletes = std::max(file.shared_deletes, scope->back()->sequence);
    }
  }
  return all;
}

std::set<const Entry*> LiveFiles::deletes_unused_without(
    const std::set<const Entry*>& removed) const {
  std::set<const Entry*> unused;
  for (const auto& [path, deletes] : own_) {
    if (!data_.contains(path) || removed.contains(data_.at(path)))
      unused.insert(deletes.begin(), deletes.end());
  }
  std::map<std::string, std::int64_t> oldest;
  for (const Entry* data : shared_.empty() ? Entries{} : in_order_) {
    if (removed.contains(data)) continue;
    oldest.try_emplace("", data->sequence);
    oldest.try_emplace(data->partition_key, data->sequence);
  }
  for (const auto& [scope, deletes] : shared_) {
    for (const Entry* each : deletes) {
      if (!oldest.contains(scope) || !applies_to(*each, oldest.at(scope))) unused.insert(each);
    }
  }
  return unused;
}

// A file that was taken over from a Hive table lacks its partition columns.
std::shared_ptr<files::TableFile> LiveFiles::open(
    const Entry& entry, const std::shared_ptr<const files::ColumnMapping>& mapping) const {
  if (entry.format != "parquet")
    refuse("the Iceberg table at {} has {} files, and floodmark reads only Parquet. Rewrite them.",
           files_.location(), excerpt(entry.format, 20));
  return files::open_mapped(
      lake::input_of_live_file(files_.store(), {files_.path_of(entry.url), entry.size}), mapping,
      [&](const files::ParquetFacts& facts) {
        files::Constants constants;
        const Json& spec = spec_fields(metadata_, entry.spec_id);
        const std::vector<Datum> values = entry.partition.items();
        for (std::size_t i = 0; i < std::min(spec.size(), values.size()); ++i) {
          const int id = spec[i].value("source-id", -1);
          const auto way = way_to(mapping->fields, id);
          if (spec[i].at("transform") != "identity" || !way || way->size() > 1 ||
              way_to(facts.fields, id))
            continue;
          const Column& column = mapping->columns[way->front()];
          constants[column.name] =
              values[i].is_null()
                  ? std::nullopt
                  : std::optional(text_of_binary(column.type, binary_of(values[i])));
        }
        return constants;
      });
}

lake::Positions LiveFiles::positions_in(const Entry& deletes, const Entry& data) const {
  static const auto mapping = std::make_shared<const files::ColumnMapping>(
      Schema{{"file_path", Type::of(kText)}, {"pos", Type::integer(64)}},
      files::Fields{{{"file_path"}, kDeletedPathId}, {{"pos"}, kDeletedPositionId}},
      files::ColumnMapping::Match::kIdOrName);
  if (deletes.format == "puffin") {
    const AvroRecord file(deletes.file);
    return lake::read_deletion_vector(files_.store(), files_.path_of(deletes.url),
                                      file[kContentOffset].integer(), file[kContentSize].integer(),
                                      deletes.rows);
  }
  if (!positions_.contains(&deletes)) {
    std::map<std::string, lake::Positions> by_path;
    std::string url;
    lake::Positions* positions = nullptr;
    const auto file = open(deletes, mapping);
    for (const auto rows = file->read(mapping->columns); const Batch batch = rows->next();) {
      const std::vector<ColumnView> views = views_of(*batch);
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        if (views[0].is_null(row) || views[1].is_null(row))
          fail(ErrorKind::kData, "the delete file {} is damaged.", deletes.url);
        if (positions == nullptr || url != views[0].bytes(row))
          positions = &by_path[files_.path_of(url = views[0].bytes(row))];
        positions->add(views[1].integer(row));
      }
    }
    positions_[&deletes] = std::move(by_path);
  }
  return positions_.at(&deletes)[files_.path_of(data.url)];
}

void LiveFiles::each_key(const Entry& entry, const std::vector<int>& ids,
                         const std::function<void(const std::string&)>& visit) const {
  const auto mapping = mapping_for(metadata_, ids);
  std::vector<std::vector<std::size_t>> ways;
  ways.reserve(ids.size());
  for (const int id : ids) ways.push_back(way_to(mapping->fields, id).value());
  const auto file = open(entry, mapping);
  std::string key;
  for (const auto rows = file->read(mapping->columns); const Batch batch = rows->next();) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      key.clear();
      for (const std::vector<std::size_t>& way : ways) {
        const ColumnView* view = &views[way[0]];
        for (std::size_t step = 1; step < way.size() && !view->is_null(row); ++step)
          view = &view->child(way[step]);
        view->append_key(key, row);
      }
      visit(key);
    }
  }
}

void LiveFiles::add_equal_rows(const Entries& scope, const Entry& data,
                               lake::Positions& positions) const {
  if (!deleted_keys_.contains(&scope)) {
    std::map<std::vector<int>, DeletedKeys> all;
    for (const Entry* deletes : scope) {
      if (deletes->content != Content::kEqualityDeletes) continue;
      std::vector<int> ids;
      for (const Datum& id : AvroRecord(deletes->file)[kEqualityIds].items())
        ids.push_back(static_cast<int>(id.integer()));
      if (ids.empty()) fail(ErrorKind::kData, "the delete file {} names no columns.", deletes->url);
      each_key(*deletes, ids, [&keys = all[ids], deletes](const std::string& key) {
        keys[key] = deletes->sequence;
      });
    }
    deleted_keys_[&scope] = std::move(all);
  }
  for (const auto& [ids, keys] : deleted_keys_.at(&scope)) {
    std::int64_t position = 0;
    each_key(data, ids, [&](const std::string& key) {
      if (const auto found = keys.find(key); found != keys.end() && found->second > data.sequence)
        positions.add(position);
      ++position;
    });
  }
}

lake::Positions LiveFiles::deleted_rows(const Entry& data) const {
  lake::Positions positions;
  for (const Entry* deletes : own_deletes(data)) positions |= positions_in(*deletes, data);
  for (const Entries* scope : shared_deletes(data)) {
    if (scope == nullptr) continue;
    for (const Entry* deletes : *scope) {
      if (deletes->content == Content::kPositionDeletes && applies_to(*deletes, data.sequence))
        positions |= positions_in(*deletes, data);
    }
    add_equal_rows(*scope, data, positions);
  }
  return positions;
}

}  // namespace floodmark::iceberg
