#include "connectors/mongodb/load.h"

#include "base/failure.h"
#include "connectors/mongodb/bulk_writer.h"
#include "connectors/mongodb/client/bson_reading.h"
#include "connectors/mongodb/client/bson_writing.h"
#include "connectors/mongodb/diff.h"
#include "connectors/mongodb/read/filters.h"
#include "sql/write/table_plan.h"

namespace floodmark::mongodb {
namespace {

constexpr std::string_view kKeyIndex = "floodmark_key";
constexpr std::size_t kIdsPerCheck = 5000;

// A server without the search service does not know the stage.
bool has_search_indexes(const Client& client, const TableName& name) {
  const Json stage = {{"$listSearchIndexes", Json::object()}};
  try {
    return client.aggregate(name, Json::array({stage})).next() != nullptr;
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
    return false;
  }
}

// A new collection cannot be given the old one's shard key, zones, placement or search indexes.
bool must_refill(const Client& client, const LoadTarget& target) {
  return target.entry &&
         (client.topology() == Topology::kSharded || has_search_indexes(client, target.name));
}

class MongoLoad : public Load {
 public:
  MongoLoad(const Client& client, const LoadTarget& target, LoadSpec spec, Staged& staged)
      : client_(client),
        target_(target),
        spec_(std::move(spec)),
        staged_(staged),
        writer_(client, target.staging),
        replaces_(!target.entry || spec_.start_over ||
                  spec_.rule.remove == WriteRule::Remove::kEverything),
        refills_(replaces_ && must_refill(client, target)) {
    for (const auto& [name, type] : spec_.columns) {
      const bool is_own =
          type.native.engine == kEngine && type.native.reach == NativeType::Reach::kVerbatim;
      layout_.columns.push_back({name, type, is_own ? Transport::kVerbatim : Transport::kTyped});
      const bool is_path = contains(name, ".") || name.starts_with('$');
      const bool is_looked_up = contains(spec_.key, name) ||
                                (spec_.cursor && spec_.cursor->expression == name) ||
                                spec_.rule.on_match == WriteRule::OnMatch::kUpdate;
      if (is_path && is_looked_up)
        refuse(
            "MongoDB would take the name \"{}\" for a path or an operator. Give it another with "
            "--rename OLD:NEW.",
            name);
    }
    fields_ = names_of(spec_.stored_columns());
    plan_fields();
    if (!target.entry) layout_.creates = "collection " + to_string(target.name);
  }

  const LoadLayout& layout() const override { return layout_; }

  void write(BatchStream& rows, ReadKind read_kind) override {
    start();
    const bool must_pick =
        spec_.rule.one_row_per_key() && !spec_.key.empty() && !spec_.key_is_declared;
    const bool is_compared =
        replaces_ ? must_pick : spec_.rule.one_row_per_key() || read_kind == ReadKind::kOverlap;
    const Document document;
    while (const Batch batch = rows.next()) {
      if (is_compared && !diff_) diff_.emplace(client_, target_.name, spec_, layout_.columns);
      const std::vector<ColumnView> views = views_of(*batch);
      for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++counts_.read) {
        fill(document, views, row);
        counts_.inserted += is_compared ? 0 : 1;
        is_compared ? diff_->add_incoming(document, views, row, read_kind)
                    : stage_document(std::nullopt, &document);
      }
    }
  }

  RowCounts apply() override {
    start();
    if (!replaces_ && spec_.rule.needs_whole_read() && !diff_)
      diff_.emplace(client_, target_.name, spec_, layout_.columns);
    if (diff_) {
      if (!replaces_) diff_->add_existing();
      const RowCounts found = diff_->visit([this](const auto& id, const auto& document) {
        stage_document(id, document ? &*document : nullptr);
      });
      counts_ = {counts_.read, counts_.inserted + found.inserted, found.updated, found.deleted};
    }
    check_new_ids();
    writer_.flush();
    if (replaces_) {
      finish_collection();
      staged_.kind = refills_ ? Staged::Kind::kRefill : Staged::Kind::kCollection;
      staged_.entries += counts_.deleted;
    } else if (staged_.entries > 0) {
      staged_.kind = Staged::Kind::kRedoLog;
    }
    return counts_;
  }

 private:
  // A collection has no columns, so drift is judged by its known fields.
  void plan_fields() {
    std::optional<TableInfo> known;
    for (const std::string& name : spec_.start_over ? Names{} : target_.fields) {
      if (!known) known.emplace();
      if (name != "_id" || contains(fields_, name))
        known->columns.push_back({name, Type::of(kUntyped)});
    }
    const auto as_it_is = [](Column column) {
      column.type.native.name = to_string(column.type);
      return column.type;
    };
    layout_.changes = plan_table(as_it_is, {}, target_.name, known, spec_).changes;
    staged_ = {.fields = replaces_ ? Names{} : target_.fields};
    std::ranges::copy_if(
        fields_, std::back_inserter(staged_.fields),
        [this](const std::string& name) { return !contains(staged_.fields, name); });
  }

  // A replacement gets the old collection's validator and collation.
  void start() {
    if (std::exchange(started_, true) || !replaces_) return;
    const Document create(Json{{"create", target_.staging.name}});
    if (target_.entry)
      bson_concat(create.get(), Document::at(target_.entry->find("options").value()).get());
    client_.write(target_.name.schema, create);
  }

  std::size_t position_of(std::string_view column) const {
    return std::ranges::find(spec_.columns, column, &Column::name) - spec_.columns.begin();
  }

  Names unsent_fields(const std::vector<ColumnView>& views, std::int64_t row) const {
    const Names& columns = spec_.partial.columns;
    if (columns.empty() || views[position_of(kUnsentColumn)].is_null(row)) return {};
    const std::string_view flags = views[position_of(kUnsentColumn)].bytes(row);
    Names unsent;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (flags[i] == '1') unsent.push_back(columns[i]);
    }
    return unsent;
  }

  // Fetches the document from which a partial row is completed.
  Document base_of(const std::vector<ColumnView>& views, std::int64_t row) const {
    const Document filter;
    for (std::size_t i = 0; i < spec_.key.size(); ++i) {
      const std::size_t base = position_of(base_key_column(i));
      const WireColumn& column = layout_.columns[base];
      const Document equal;
      add_cell(equal, {"$eq", column.type, column.transport}, views[base], row);
      filter.add(spec_.key[i], equal);
    }
    const std::string& latest_by = spec_.partial.latest_by;
    const auto rank = [&latest_by](const Document& document) {
      const auto field = document.find(latest_by);
      return field ? bson_iter_as_int64(&*field) : 0;
    };
    std::optional<Document> latest;
    for (Documents all = client_.find(target_.name, filter); auto found = all.next_copy();) {
      if (!latest || rank(*found) > rank(*latest)) latest.swap(found);
    }
    if (latest) return *std::move(latest);
    if (spec_.soft_delete && !spec_.stamps_deletes() &&
        views[position_of(spec_.soft_delete->flag)].boolean(row))
      return {};
    throw MissingBaseRow(to_string(target_.name));
  }

  // Marks a document that was not read.
  void stage_soft_delete(const Document& id) {
    const auto& [flag, time] = spec_.soft_delete.value();
    Json marks = {{flag, time ? date_json(Instant::parse(time->text())) : Json(true)}};
    for (const auto& [name, value] : spec_.stamps)
      marks[name] = value.kind() == ValueKind::kText ? Json(value.text())
                                                     : date_json(Instant::parse(value.text()));
    Document update;
    update.add("set", Document(marks)).add("unset", Document());
    add_to_staging(Document(*id.get()).add("update", update));
  }

  void fill(const Document& document, const std::vector<ColumnView>& views,
            std::int64_t row) const {
    document.clear();
    const Names unsent = unsent_fields(views, row);
    const auto base = unsent.empty() ? std::nullopt : std::optional(base_of(views, row));
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (base && contains(unsent, fields_[i])) {
        if (const auto held = base->find(fields_[i])) document.add(fields_[i], *held);
        continue;
      }
      try {
        add_cell(document, layout_.columns[i], views[i], row);
      } catch (const BadValue& cause) {
        throw BadRow(fields_[i], counts_.read, cause, cells_of(layout_.columns, views, row));
      }
    }
  }

  void stage_document(const std::optional<Document>& held, const Document* document) {
    if (replaces_) return add_to_staging(*document);
    if (document == nullptr && spec_.soft_delete) return stage_soft_delete(held.value());
    if (document == nullptr) return add_to_staging(Document(*held.value().get()));
    std::optional<Document> id = id_of(*document);
    if (held && id && id->bytes() != held->bytes() && spec_.key != Names{"_id"})
      fail(ErrorKind::kData,
           "a document of {} would get another _id, '{}'. Make _id the --primary-key, or leave it "
           "out.",
           to_string(target_.name), plain_text(id->find("_id").value()));
    if (held && spec_.rule.on_match == WriteRule::OnMatch::kUpdate)
      return add_to_staging(Document(*held->get()).add("update", update_to(*document)));
    if (!held && id && (spec_.key != Names{"_id"} || !spec_.rule.one_row_per_key()))
      expect_new(*id);
    if (!id) id = held ? Document(*held->get()) : new_id();
    add_to_staging(id->add("put", *document));
  }

  static Document new_id() {
    Document id;
    bson_oid_t oid;
    bson_oid_init(&oid, nullptr);
    BSON_APPEND_OID(id.get(), "_id", &oid);
    return id;
  }

  Document update_to(const Document& document) const {
    const Document gone;
    for (const std::string& name : fields_) {
      if (!document.find(name)) BSON_APPEND_INT32(gone.get(), name.c_str(), 1);
    }
    Document update;
    update.add("set", document).add("unset", gone);
    return update;
  }

  void add_to_staging(const Document& entry) {
    writer_.insert(entry);
    ++staged_.entries;
    staged_.bytes += std::ssize(entry.bytes());
  }

  // The redo log upserts by _id, which would overwrite another document with that _id.
  void expect_new(const Document& id) {
    new_ids_.add(std::to_string(new_id_count_++), id.find("_id").value());
    if (new_id_count_ == kIdsPerCheck) check_new_ids();
  }

  void check_new_ids() {
    if (std::exchange(new_id_count_, 0) == 0) return;
    if (const auto taken = client_.find(target_.name, field_in("_id", new_ids_)).next_copy())
      fail(ErrorKind::kData,
           "{} holds another document with the _id '{}'. Use merge, or leave _id out.",
           to_string(target_.name), plain_text(taken->find("_id").value()));
    new_ids_.clear();
  }

  // For a refill, the unique indexes test the staged documents before the target is emptied.
  bool is_carried_over(const Json& index) const {
    if (index.at("name") == "_id_" || index.contains("clustered")) return false;
    return refills_ ? index.contains("unique")
                    : index.at("name").get<std::string>() != kKeyIndex || !spec_.start_over;
  }

  void finish_collection() {
    const Document indexes;
    std::size_t count = 0;
    const bool gets_key =
        spec_.rule.one_row_per_key() && !spec_.key.empty() && spec_.key != Names{"_id"};
    if (gets_key && !refills_ && (!target_.entry || spec_.start_over)) {
      Json key = Json::object();
      for (const std::string& name : spec_.key) key[name] = 1;
      indexes.add(std::to_string(count++),
                  Document(Json{{"key", key}, {"name", kKeyIndex}, {"unique", true}}));
    }
    if (target_.entry) {
      const Json all = {{"count", target_.name.name}, {"query", {{"_id", {{"$exists", true}}}}}};
      counts_.deleted = client_.run(target_.name.schema, all).at("n");
      check_delete_limit(spec_.max_deletes, counts_.deleted - counts_.inserted, counts_.deleted,
                         to_string(target_.name));
      for (Documents old(client_, mongoc_collection_find_indexes_with_opts(
                                      client_.collection(target_.name).get(), nullptr));
           const auto index = old.next_copy();) {
        if (is_carried_over(index->json())) indexes.add(std::to_string(count++), *index);
      }
    }
    if (count > 0)
      client_.write(
          target_.name.schema,
          Document(Json{{"createIndexes", target_.staging.name}}).add_array("indexes", indexes));
  }

  const Client& client_;
  const LoadTarget& target_;
  LoadSpec spec_;
  Staged& staged_;
  BulkWriter writer_;
  bool replaces_;
  bool refills_;
  LoadLayout layout_;
  Names fields_;
  std::optional<Diff> diff_;
  RowCounts counts_;
  Document new_ids_;
  std::size_t new_id_count_ = 0;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Load> prepare_load(const Client& client, const LoadTarget& target,
                                   const LoadSpec& spec, Staged& staged) {
  return std::make_unique<MongoLoad>(client, target, spec, staged);
}

}  // namespace floodmark::mongodb
