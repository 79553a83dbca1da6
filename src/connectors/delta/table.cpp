#include "connectors/delta/table.h"

#include "connectors/delta/actions.h"
#include "connectors/delta/partition_values.h"
#include "connectors/delta/protocol.h"
#include "connectors/delta/row_rules.h"
#include "connectors/delta/schema.h"
#include "connectors/delta/state_files.h"
#include "connectors/delta/vacuum.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "lake/scan.h"

namespace floodmark::delta {
namespace {

using lake::Change;
using lake::DataFile;
using lake::Snapshot;

constexpr std::int64_t kDefaultCheckpointInterval = 10;

class DeltaTable : public lake::TableFormat, lake::SharedTable {
 public:
  DeltaTable(const std::shared_ptr<files::ObjectStore>& store, const std::string& path,
             TableOptions options)
      : TableFormat(store, path, {.replace_starts_over = false, .names = {.ignores_case = true}}),
        options_(std::move(options)),
        log_(store, path),
        states_(store, path, log_) {}

  SharedTable* shared() override { return this; }

  Snapshot load(Access access) override {
    adds_.clear();
    log_.update(state_);
    Snapshot table{
        .version = state_.version,
        .capabilities = {.atomicity = "rows, schema changes and the mark commit together"}};
    if (state_.version < 0) {
      if (access == Access::kWrite && store()->stat(files::join_path(path(), "_floodmark")))
        refuse("{} is a plain folder of data files, not a Delta table. Choose another path.",
               location());
      return table;
    }
    return unless_damaged([&] {
      for (const Access use : {Access::kRead, access}) {
        if (const Names lacking = lacking_features(state_, use); !lacking.empty())
          refuse("{} uses the Delta feature {}, which floodmark cannot {}.", location(),
                 join(lacking), use == Access::kRead ? "read" : "write");
      }
      describe(table, access);
      for (const auto& [name, add] : state_.files) table.files.push_back(data_file_of(name, add));
      if (access == Access::kWrite) describe_writes(table);
      return std::move(table);
    });
  }

  std::shared_ptr<files::TableFile> open(const DataFile& file) const override {
    return files::open_mapped(lake::input_of_live_file(store(), file.entry), mapping_,
                              [&](const files::ParquetFacts& facts) {
                                files::Constants constants;
                                for (const std::size_t i : partitions_)
                                  constants[mapping_->columns[i].name] =
                                      partition_text(partition_value(file, i), mapping_->columns[i],
                                                     options_.zone, facts.writer);
                                return constants;
                              });
  }

  lake::Positions deleted_rows(const DataFile& file) const override {
    if (file.deletes.empty()) return {};
    return unless_damaged([&] {
      const Json& vector = adds_.at(file.entry.path)->at("deletionVector");
      return read_vector(vector, store(), stored_path(*this, vector_path_of(vector)));
    });
  }

  files::KnownRange known_range(const DataFile& file, const Column& column) const override {
    const std::size_t i = find_column(mapping_->columns, column.name) - mapping_->columns.data();
    if (std::ranges::count(partitions_, i) == 0)
      return files::known_range(file.statistics, {mapping_->fields[i].names[0], column.type});
    if (column.type.kind == kTimestampTz) return {};
    const auto text = partition_text(partition_value(file, i), column, "", "");
    if (!text) return {.is_all_null = true};
    const files::Bound value =
        files::bound_at(ColumnView(*repeated(column.type, text, 1)), column.type, 0);
    return {value, value, false};
  }

  files::WriteOptions prepare(const LoadSpec& /*spec*/, bool starts_over) override {
    for (const auto& [name, type] : starts_over ? Schema{} : mapping_->columns) {
      if (has_part(type, [](const Type& part) { return part.native.name == "void"; }))
        refuse(
            "column \"{}\" of {} is or has a void, which floodmark reads but cannot "
            "write. Load another table, or rebuild this one with --full-refresh.",
            name, location());
    }
    for (const std::size_t i : starts_over ? std::vector<std::size_t>{} : partitions_) {
      if (mapping_->columns[i].type.kind == kBinary)
        refuse(
            "{} is partitioned by the binary column \"{}\", whose values writers spell in "
            "different ways. Load another table.",
            location(), mapping_->columns[i].name);
    }
    return {.format = files::Format::kParquet};
  }

  Type stored_type(const Type& type) const override { return delta::stored_type(type); }
  bool widens_in_place(const Type& from, const Type& to) const override {
    return is_on(state_, "delta.enableTypeWidening") && is_widening(from, to) &&
           (supports(state_.protocol, "typeWidening") ||
            supports(state_.protocol, "typeWidening-preview"));
  }

  std::unique_ptr<lake::RowRules> row_rules(const Change& change, const Schema& loaded) override {
    return unless_damaged([&] {
      const Definition after = definition_after(state_, change, options_.enables_vectors);
      if (change.starts_over) check_clustering(after);
      if (change.erases_history && supports(state_.protocol, "checkpointProtection"))
        refuse(
            "{} has the Delta feature checkpointProtection, so its history cannot be erased. Load "
            "another table.",
            location());
      return rules_of(*this, after.metadata, change.next, loaded,
                      options_.zone.empty() ? "UTC" : options_.zone);
    });
  }

  files::DataFilePlan plan_files(const Change& change) override {
    const Definition after = definition_after(state_, change, options_.enables_vectors);
    files::DataFilePlan plan = TableFormat::plan_files(change);
    plan.fields = mapping_of(after.protocol, after.metadata).fields;
    for (files::PartitionField& field : plan.partitions)
      field.column.name = plan.fields[field.source].names[0];
    plan.stores_partition_columns = supports(after.protocol, "materializePartitionColumns");
    return plan;
  }

  bool commit(const Change& change) override {
    if (is_on(state_, "delta.appendOnly") && !change.removed.empty() && !change.is_compaction)
      refuse(
          "a column of {} must widen, which would rewrite its files, and it has the Delta feature "
          "appendOnly. Convert the column with --columns.",
          location());
    VectorFile vectors(change.id);
    std::vector<Json> actions =
        Actions(state_, adds_, path())
            .of(log_, change, definition_after(state_, change, options_.enables_vectors), vectors);
    const std::string vector_path = files::join_path(path(), vectors.name());
    if (!change.deletes.empty()) store()->put(vector_path, vectors.bytes());
    Json transaction;
    if (!change.is_compaction) {
      transaction = states_.write(
          change.next,
          change.added.empty() ? "" : change.added[0].entry.path.substr(path().size() + 1));
      actions.push_back(Json::object({{"txn", transaction}}));
    }
    if (!log_.commit(change.next.version, actions)) {
      if (!change.deletes.empty()) store()->remove(vector_path);
      if (!change.is_compaction) states_.discard(transaction);
      return false;
    }
    adds_.clear();
    state_.version = change.next.version;
    for (Json& action : actions) state_.apply(std::move(action));
    follow_commit(transaction);
    return true;
  }

  std::string log_folder() const override { return log_.folder(); }
  void erase_history(const Snapshot& /*table*/) override {
    adds_.clear();
    delta::erase_history(*this, log_, states_, std::exchange(state_, {}));
  }
  std::optional<lake::Expiry> expire(bool is_dry_run) override {
    return expire_versions(*this, log_, states_, state_, is_dry_run);
  }
  std::vector<files::FileEntry> own_files() override { return data_files_in(*this, state_); }
  std::vector<Schema> former_columns() override {
    return unless_damaged([&] {
      std::vector<Schema> former;
      for (const Json& metadata : log_.all_metadata())
        former.push_back(
            parse_type(Json::parse(metadata.at("schemaString").get<std::string>())).children);
      return former;
    });
  }

 private:
  template <typename Call>
  auto unless_damaged(const Call& call) const -> decltype(call()) {
    try {
      return call();
    } catch (const Json::exception& error) {
      fail(ErrorKind::kData, "the Delta log of {} is damaged: {}", location(),
           excerpt(error.what(), 200));
    }
  }

  void describe(Snapshot& table, Access access) {
    files::ColumnMapping mapping = mapping_of(state_.protocol, state_.metadata);
    if (access == Access::kWrite) mapping.variants = files::VariantText::kReversible;
    table.columns = mapping.columns;
    mapping_ = std::make_shared<files::ColumnMapping>(std::move(mapping));
    for (const Json& field : fields_of(state_.metadata)) {
      if (member(field, "nullable") == false) table.required.push_back(field.at("name"));
      if (member(field, "metadata").contains("delta.generationExpression"))
        table.generated.push_back(field.at("name"));
    }
    partitions_.clear();
    for (const std::string& name : state_.metadata.at("partitionColumns").get<Names>()) {
      const auto found = std::ranges::find_if(table.columns, [&name](const Column& each) {
        return equal_ignoring_case(each.name, name);
      });
      if (found == table.columns.end())
        fail(ErrorKind::kData, "{} is partitioned by \"{}\", which is not among its columns.",
             location(), name);
      partitions_.push_back(found - table.columns.begin());
      table.partitioned_by.push_back(found->name);
    }
  }

  void describe_writes(Snapshot& table) const {
    states_.read(state_, table);
    // A checkpoint orders the members in another way than a commit, and leaves out those that are
    // null.
    const auto shape = [](const Json& action) {
      nlohmann::json sorted = nlohmann::json::object();
      for (const auto& [name, value] : action.items()) {
        if (!value.empty() && name != "format") sorted[name] = value;
      }
      return sorted.dump();
    };
    table.definition = shape(state_.protocol) + shape(state_.metadata);
    table.takes_deletes =
        options_.enables_vectors || (supports(state_.protocol, "deletionVectors") &&
                                     is_on(state_, "delta.enableDeletionVectors"));
    // A compaction would give every row that it moves a new id.
    table.can_compact = !is_on(state_, "delta.enableRowTracking");
    const bool has_feed =
        supports(state_.protocol, "changeDataFeed") && is_on(state_, "delta.enableChangeDataFeed");
    for (const WriteStrategy strategy : kWriteStrategies) {
      if (has_feed && strategy != kAppend && strategy != kReplace)
        table.capabilities.cannot[strategy] =
            "it uses the Delta feature changeDataFeed, and floodmark writes no change files";
      if (strategy != kAppend && is_on(state_, "delta.appendOnly"))
        table.capabilities.cannot[strategy] = "it has the Delta feature appendOnly";
    }
  }

  DataFile data_file_of(const std::string& name, const Json& add) {
    DataFile file{.entry = {stored_path(*this, name), add.at("size")}};
    if (member(add, "stats").is_string()) file.statistics = add.at("stats");
    file.rows = files::known_rows(file.statistics);
    if (!partitions_.empty())
      file.partition_key = nlohmann::json(member(add, "partitionValues")).dump();
    file.deletes = vector_id_of(add);
    if (!file.deletes.empty()) file.deleted_rows = add.at("deletionVector").at("cardinality");
    adds_[file.entry.path] = &add;
    return file;
  }

  const Json& partition_value(const DataFile& file, std::size_t column) const {
    const Json& values = member(*adds_.at(file.entry.path), "partitionValues");
    const std::string& name = mapping_->fields[column].names[0];
    for (auto value = values.begin(); value != values.end(); ++value) {
      if (equal_ignoring_case(value.key(), name)) return *value;
    }
    return member(values, name);
  }

  void check_clustering(const Definition& after) const {
    const auto domain = state_.domains.find("delta.clustering");
    if (domain == state_.domains.end() || member(domain->second, "removed") == true) return;
    const files::Fields fields = mapping_of(after.protocol, after.metadata).fields;
    const Json clustering = Json::parse(domain->second.at("configuration").get<std::string>());
    for (const Json& column : member(clustering, "clusteringColumns")) {
      const std::string name = column.is_array() ? column.at(0) : column;
      if (!after.metadata.at("partitionColumns").empty() ||
          std::ranges::none_of(
              fields, [&name](const files::Field& field) { return field.names[0] == name; }))
        refuse(
            "{} uses the Delta feature clustering, so it must keep its clustering columns, and "
            "takes no --partition-by.",
            location());
    }
  }

  void follow_commit(const Json& transaction) const {
    const Json& given = setting(state_, "delta.checkpointInterval");
    const std::int64_t interval =
        given.is_string() ? try_parse_integer(given.get<std::string>()).value_or(0) : 0;
    try {
      if (!transaction.is_null()) states_.confirm(transaction);
      if (state_.version > 0 &&
          state_.version % (interval > 0 ? interval : kDefaultCheckpointInterval) == 0)
        log_.write_checkpoint(state_);
    } catch (const Error& error) {
      context().warn(
          fmt::format("the rows are committed, but no checkpoint was written: {}", error.what()));
    }
  }

  TableOptions options_;
  Log log_;
  StateFiles states_;
  LogState state_;
  std::shared_ptr<const files::ColumnMapping> mapping_;
  std::vector<std::size_t> partitions_;  // These are positions among the columns.
  std::map<std::string, const Json*>
      adds_;  // Maps a file's path in the store to its action in `state_`.
};

}  // namespace

std::shared_ptr<lake::TableFormat> open_table(const std::shared_ptr<files::ObjectStore>& store,
                                              const std::string& path, TableOptions options) {
  return std::make_shared<DeltaTable>(store, path, std::move(options));
}

}  // namespace floodmark::delta
