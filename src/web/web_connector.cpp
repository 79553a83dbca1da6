#include "web/web_connector.h"

#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/failure.h"
#include "data/value_order.h"
#include "formats/data_file.h"
#include "formats/inference.h"
#include "lake/data_files_source.h"
#include "web/spelling.h"

namespace floodmark::web {
namespace {

constexpr int kMemoFormat = 1;

class FetchedSource : public lake::DataFilesSource, Fetching {
 public:
  FetchedSource(std::shared_ptr<WebConnector> connector, WebTable table, const Relation& relation)
      : DataFilesSource(connector->context(), table.location, {"", table.name}),
        connector_(std::move(connector)),
        table_(std::move(table)),
        relation_(relation) {
    info_.key = table_.key;
    rejects_bad_rows_ = relation.rejects_bad_rows;
    info_.key_may_repeat = true;
    info_.full_scan = table_.full_scan;
    info_.definition = digest_of(table_.definition, kDigestDigits);
    info_.relation.takes_interval = table_.defaults.takes_interval;
    for (const auto& [name, type] : relation.types) table_.types[name] = type;
  }

  Fetching* fetching() override { return this; }

  const Schema& columns() const override {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a reader with no state fetches all.
    if (!records_) const_cast<FetchedSource*>(this)->fetch({});
    if (columns_.empty())
      fail(ErrorKind::kSource, "{} has no records, and so no columns.", describe(info_.relation));
    return columns_;
  }

  // As text, 100 is below 95, and 2 Jan below 3 Feb.
  Cursor cursor(const std::string& expression) override {
    const Column* column = find_column(columns(), expression);
    if (column != nullptr && column->type.inferred &&
        (column->type.kind == kText || column->type.kind == kJson))
      refuse(
          "the cursor \"{0}\" has values that are neither JSON numbers nor ISO 8601 times. Say how "
          "they sort, as with --columns '{0}:bigint' or '{0}:text'.",
          expression);
    return DataFilesSource::cursor(expression);
  }

  bool fetch(const FetchWindow& window) override {
    Names known;
    if (const auto memo = nlohmann::json::parse(window.memo, nullptr, false); memo.is_object()) {
      if (memo.value("format", 0) != kMemoFormat)
        fail(ErrorKind::kDestination,
             "the table's state was stored by a later floodmark. Upgrade this one.");
      known = memo.at("fields");
      if (!memo.value("cursor", "").empty()) table_.spelling = memo.at("cursor");
    }
    const bool is_own = window.cursor.empty() || window.cursor == table_.defaults.cursor;
    // An API may leave out an end of its interval, and the planner filters what it gives.
    const auto bound = [&](const std::optional<Value>& value, bool is_end) {
      if (!value || !is_own) return JsonText();
      return spelled(
          window.is_typed ? widened(value_of(value->text()), table_.spelling, is_end) : *value,
          table_.spelling);
    };
    mark_ = window.mark;
    file_.reset();
    forget_rows();
    records_ = connector_->fetch(
        table_, {bound(window.start, false), bound(window.end, true), relation_}, window.occasion);
    if (!records_->cursor_example().empty())
      table_.spelling = spelling_of(JsonText::parse(records_->cursor_example()));
    file_ = files::open_json(records_->input("the records of " + table_.name), {});
    find_columns(window.starts_over && records_->count() > 0 ? Names{} : known);
    return !columns_.empty();
  }

  std::string memo() const override {
    return nlohmann::json{
        {"format", kMemoFormat}, {"fields", names_of(columns_)}, {"cursor", table_.spelling}}
        .dump();
  }

  std::optional<Value> ceiling(ValueKind kind) const override {
    const Instant asked_at = records_->asked_at().value_or(Instant::now());
    std::optional<Value> found;
    // A time with no zone may be that of a zone up to 12 hours behind.
    const bool is_local = kind == ValueKind::kTimestamp || kind == ValueKind::kDate;
    if (!is_counter(kind))
      found = latest_value_at({asked_at.seconds - (is_local ? kSecondsPerDay / 2 : 0)}, kind);
    // A number that has just passed the clock counts seconds, or their thousandths or millionths.
    for (const std::int64_t ticks : {1, 1000, 1'000'000}) {
      const auto at = [&](std::int64_t later) {
        return std::to_string((asked_at.seconds + later) * ticks);
      };
      if (is_numeric(kind) && records_->greatest_number() > Decimal::parse(at(0)) &&
          records_->greatest_number() < Decimal::parse(at(kSecondsPerDay)))
        found = Value::parse(kind, at(0));
    }
    return found && mark_ && mark_->kind() == kind && compare(*mark_, *found) > 0 ? mark_ : found;
  }

  std::string explain(const Query& query) const override {
    const std::string read = DataFilesSource::explain(query);
    return fmt::format("{} fetched records{}", records_->count(), read.substr(read.find(" of ")));
  }

 private:
  // A field that this fetch lacks stays a column, since a mask or a key may name it.
  void find_columns(const Names& known) {
    columns_ = records_->declared;
    const auto add = [this](const Column& column) {
      const auto found = std::ranges::find(columns_, column.name, &Column::name);
      if (found == columns_.end()) return columns_.push_back(column);
      if (found->type.kind == kUntyped) found->type = column.type;
    };
    std::ranges::for_each(file_->columns(), add);
    for (const std::string& name : known) add({name, Type::of(kUntyped)});
    for (Column& column : columns_) {
      if (column.type.kind == kUntyped) column.type = files::inferred(column.type);
      if (table_.types.contains(column.name)) column.type = table_.types.at(column.name);
    }
  }

  std::size_t file_count() const override { return 1; }
  std::unique_ptr<BatchStream> read_files(const Schema& wanted,
                                          files::FlawHandler on_flaws) override {
    return files::read_data_files(
        {{}}, [this](const files::DataFile&) { return file_; }, wanted, {}, std::move(on_flaws));
  }

  std::shared_ptr<WebConnector> connector_;
  WebTable table_;
  Relation relation_;
  std::optional<Value> mark_;
  std::shared_ptr<const Records> records_;
  std::shared_ptr<files::TableFile> file_;
  Schema columns_;
};

}  // namespace

std::string WebConnector::table_for(const std::string& typed,
                                    const std::string& /*otherwise*/) const {
  return typed.empty() || typed.starts_with('"') ? typed : enclose(typed, '"');
}

std::string WebConnector::default_dest_table(const std::string& typed) const {
  const std::string name = table_named(TableName::parse(table_for(typed, "")).name).name;
  return to_string(TableName{"", replace_all(name, ".", "_")});
}

TableDefaults WebConnector::defaults_for(const Relation& relation) const {
  return table_named(relation.table.name).defaults;
}

std::unique_ptr<Source> WebConnector::open_source(const Relation& relation) {
  if (relation.is_query()) refuse("a web API takes no query. Give a table's name.");
  return std::make_unique<FetchedSource>(std::static_pointer_cast<WebConnector>(shared_from_this()),
                                         table_named(relation.table.name), relation);
}

std::shared_ptr<const Records> WebConnector::fetch(const WebTable& table, Fetch fetch,
                                                   const std::string& occasion) {
  constexpr int kMostAttempts = 4;
  const std::string what =
      fmt::format("{} {} {} {} {} {} {}", occasion, table.name, table.definition,
                  fetch.start.json(), fetch.end.json(), fetch.relation.interval_start.value_or(""),
                  fetch.relation.interval_end.value_or(""));
  if (!occasion.empty() && what == last_fetch_) return last_records_;
  fetch.width = width();
  for (int attempt = 1;; ++attempt, fetch.width = 1) {
    try {
      const auto records = std::make_shared<Records>(context());
      table.fetch(fetch, *records);
      last_fetch_ = what;
      return last_records_ = records;
    } catch (const PagesShifted& cause) {
      if (attempt == kMostAttempts) throw;
      context().warn(fmt::format("{} Its pages are read again.", cause.what()));
    }
  }
}

}  // namespace floodmark::web
