#include "connectors/sqlite/source.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "connectors/sqlite/merged_keys.h"
#include "connectors/sqlite/observed_column.h"
#include "sql/read/sql_source.h"

namespace floodmark::sqlite {
namespace {

// This has a read's columns in order, with null for one that is not observed.
using Observed = std::vector<ObservedColumn*>;

// Gives rows until a value changes its column's type. Then it only reads on, to learn the rest.
class WatchedStream : public BatchStream {
 public:
  // `at_end` is told whether a type has changed.
  WatchedStream(ValueConnection& connection, const std::string& sql, const WireSchema& columns,
                Observed observed, bool is_trusted, std::function<void(bool)> at_end)
      : observed_(std::move(observed)), is_trusted_(is_trusted), at_end_(std::move(at_end)) {
    for (const ObservedColumn* column : observed_)
      types_.push_back(column != nullptr ? column->type() : Type{});
    input_ = connection.read_watched(
        sql, columns, [this](std::size_t i, const Stored& value) { return watch(i, value); });
  }

  Batch next() override {
    Batch batch = input_->next();
    while (batch && is_outdated_) batch = input_->next();
    if (!batch && at_end_) std::exchange(at_end_, nullptr)(is_outdated_);
    return batch;
  }

  void interrupt() override { input_->interrupt(); }

 private:
  bool watch(std::size_t i, const Stored& value) {
    ObservedColumn* column = observed_[i];
    if (column != nullptr && column->add(value, is_trusted_) && column->type() != types_[i])
      is_outdated_ = true;
    return !is_outdated_;
  }

  Observed observed_;
  bool is_trusted_;
  std::function<void(bool)> at_end_;
  std::vector<Type> types_;
  bool is_outdated_ = false;
  std::unique_ptr<BatchStream> input_;
};

class ValueSource : public Source, Resumable {
 public:
  // `declared` is the same relation on this connection, with the types that it declares.
  ValueSource(ValueConnection& connection, std::unique_ptr<Source> declared, Context context,
              std::shared_ptr<SharedFindings> shared)
      : Source(declared->info()),
        connection_(connection),
        declared_(std::move(declared)),
        context_(std::move(context)),
        shared_(std::move(shared)),
        columns_(declared_->columns()),
        given_key_(relation().needed) {
    info_.types_follow_values = true;
  }

  Resumable* resumable() override { return this; }
  Statistics* statistics() override { return declared_->statistics(); }
  std::optional<TableDesign> design() override { return declared_->design(); }
  OpenTransactions* transactions() override { return declared_->transactions(); }
  // A column has its declared type until schema() has seen its values.
  const Schema& columns() const override { return columns_; }

  // A run with no cursor reads every row anyway. It only has to remember a stray value, so that the
  // column's other values keep their format once that value is gone.
  std::string state() const override {
    const bool has_strays =
        std::ranges::any_of(observed_, [](const auto& entry) { return entry.second.has_strays(); });
    return has_cursor_ || has_strays ? nlohmann::json(findings()).dump() : "";
  }

  // State that cannot be parsed, such as another kind of source's, is inferred again.
  void resume(const std::string& state) override {
    const auto json = nlohmann::json::parse(state, nullptr, false);
    for (const auto& [digest, found] : json.items()) {
      if (found.is_number_unsigned()) resumed_[digest] = found;
    }
  }

  Schema schema(const Query& query) override {
    Schema result = declared_->schema(query);
    const Names items = items_of(query, names_of(result));
    Observed unknown;
    for (std::size_t i = 0; i < items.size(); ++i) {
      ObservedColumn& column = observe(items[i], result[i].type);
      unknown.push_back(resumed_.contains(digest_of(items[i], column)) ? nullptr : &column);
    }
    scan(explain(query), names_of(result), unknown);
    for (std::size_t i = 0; i < items.size(); ++i) {
      ObservedColumn& column = observed_.at(items[i]);
      // Look outside the window, or each window with no value would change the column's type.
      if (!query.ranges.empty() && !column.has_values() && column.type().kind == kUntyped)
        scan_one(items[i], 1);
      result[i].type = column.type();
      // A column of a UNION is declared as one arm's, whatever the others hold.
      if (column.contradicts_affinity() && is_compound(connection_, explain(query)))
        result[i].type.native = parse_type("").native;
      const auto own = std::ranges::find(columns_, items[i], &Column::name);
      if (own != columns_.end()) own->type = column.compared_type();
    }
    return result;
  }

  Cursor cursor(const std::string& expression) override {
    if (!std::exchange(has_cursor_, true) && !given_key_.empty() && given_key_.back() == expression)
      given_key_.pop_back();
    const Query query{.columns = {expression}};
    const Schema result = declared_->schema(query);
    if (result.size() != 1) return declared_->cursor(expression);
    const Type& declared = result[0].type;
    const ObservedColumn& column = observe(expression, declared);
    // One value tells whether times are kept as Unix seconds or Julian days.
    if (!column.has_values())
      scan_one(expression, declared.kind == kUntyped ? std::nullopt : std::optional(1));
    const Type type = column.compared_type();
    if (type == declared) return declared_->cursor(expression);
    const auto kind = cursor_kind(type);
    if (!kind)
      refuse("{} cannot be a cursor: it holds BLOBs. Use a number, date, timestamp or text.",
             expression);
    return connection_.classify({expression, type, *kind}, explain(query));
  }

  std::unique_ptr<ReadSnapshot> begin(Completeness completeness) override {
    const std::shared_ptr<ReadSnapshot> snapshot = declared_->begin(completeness);
    return std::make_unique<PlainReads>(std::bind_front(&ValueSource::read, this),
                                        [snapshot] { snapshot->end(); });
  }

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) {
    Names names;
    for (const WireColumn& column : columns) names.push_back(column.name);
    const Names items = items_of(query, names);
    Observed observed;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto found = observed_.find(items[i]);
      observed.push_back(found != observed_.end() ? &found->second : nullptr);
      if (observed.back() == nullptr || columns[i].transport == Transport::kVerbatim) continue;
      if (!relation().types.contains(names[i])) warn_of_strays(items[i], names[i]);
    }
    return std::make_unique<WatchedStream>(
        connection_, explain(query), columns, std::move(observed), resumed_.empty(),
        [this, items, columns, where = query.where](bool is_outdated) {
          if (is_outdated) fail_outdated();
          check_keys_stay_apart(items, columns, where);
        });
  }

  std::optional<Bounds> bounds(const Query& query, const Cursor& cursor) override {
    check_storage_classes(
        connection_, cursor,
        explain({.columns = {cursor.expression}, .where = query.where, .scope = query.scope}));
    try {
      return declared_->bounds(query, cursor);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kData) fail_cursor_value(cursor, error);
      throw;
    }
  }
  std::string explain(const Query& query) const override { return declared_->explain(query); }

 private:
  const Relation& relation() const { return info_.relation; }

  // Returns each result column's SQL, or the names if an item such as t.* gives several columns.
  Names items_of(const Query& query, const Names& names) const {
    const Names items = expanded(query.columns, columns_);
    return items.size() == names.size() ? items : names;
  }

  // The SQL may hold a secret, which must not be stored.
  std::string digest_of(const std::string& item, const ObservedColumn& column) const {
    return short_name(
        {to_string(relation().table) + relation().sql, item + " " + column.declared().native.name});
  }

  Findings findings() const {
    Findings all;
    for (const auto& [item, column] : observed_) all[digest_of(item, column)] = column.findings();
    return all;
  }

  ObservedColumn& observe(const std::string& item, const Type& declared) {
    ObservedColumn& column = observed_.try_emplace(item, declared).first->second;
    const std::scoped_lock lock(shared_->mutex);
    for (const Findings* known : {&resumed_, &shared_->findings}) {
      if (const auto found = known->find(digest_of(item, column)); found != known->end())
        column.merge(found->second);
    }
    return column;
  }

  void scan(const std::string& sql, const Names& names, const Observed& observed) {
    if (std::ranges::count(observed, nullptr) == std::ssize(observed)) return;
    WireSchema unused;
    for (const std::string& name : names) unused.push_back({name, Type::of(kBoolean)});
    const auto rows =
        connection_.read_watched(sql, unused, [&observed](std::size_t i, const Stored& value) {
          if (observed[i] != nullptr) observed[i]->add(value);
          return false;
        });
    while (rows->next()) context_.cancel.throw_if_cancelled();
  }

  // Looks at one column's values that are not NULL, in the whole relation.
  void scan_one(const std::string& item, std::optional<std::int64_t> limit) {
    const std::string sql = fmt::format(
        "WITH floodmark_rows(c) AS ({}) SELECT c FROM floodmark_rows WHERE c IS NOT NULL",
        explain({.columns = {item}}));
    scan(limit ? connection_.dialect().limited(sql, *limit) : sql, {"c"}, {&observed_.at(item)});
  }

  // Warns once, when numbers or times become text or bytes.
  void warn_of_strays(const std::string& item, const std::string& name) const {
    const ObservedColumn& column = observed_.at(item);
    ObservedColumn before(column.declared());
    if (const auto found = resumed_.find(digest_of(item, column)); found != resumed_.end())
      before.merge(found->second);
    const Type type = column.type();
    if (column.has_strays() && before.type() != type && type != column.compared_type())
      context_.warn(fmt::format(
          "column \"{}\" is declared {}, but not all its values fit that, so it is read as {}.",
          name, column.declared().native.name, to_string(type)));
  }

  [[noreturn]] void fail_outdated() const {
    const std::scoped_lock lock(shared_->mutex);
    for (const auto& [digest, found] : findings()) shared_->findings[digest] |= found;
    throw Error(ErrorKind::kSource,
                fmt::format("{} has values of new types.", describe(relation())),
                Persistence::kTransient);
  }

  // A value that is not of the cursor's kind may call for a wider one.
  [[noreturn]] void fail_cursor_value(const Cursor& cursor, const Error& error) {
    if (const auto found = observed_.find(cursor.expression); found != observed_.end()) {
      const Type before = found->second.compared_type();
      scan_one(cursor.expression, std::nullopt);
      if (found->second.compared_type() != before) fail_outdated();
    }
    if (std::string_view(error.what()).starts_with("cursor ")) throw Error(error);
    fail(ErrorKind::kData, "cursor {}: {}. Fix the value, or set it to NULL.", cursor.expression,
         error.what());
  }

  // An earlier run may have loaded one of two keys that merge, so all keys are read.
  void check_keys_stay_apart(const Names& items, const WireSchema& columns,
                             const std::string& where) const {
    Query query{.where = where};
    WireSchema parts;
    Names fixes;
    for (const std::string& name : given_key_.empty() ? info_.key : given_key_) {
      const auto part = std::ranges::find_if(columns, [&name](const WireColumn& column) {
        return equal_ignoring_case(column.name, name);
      });
      if (part == columns.end()) return;
      parts.push_back(*part);
      const auto found = observed_.find(query.columns.emplace_back(items[part - columns.begin()]));
      if (found == observed_.end() || part->transport == Transport::kVerbatim) continue;
      if (found->second.may_merge_values()) {
        fixes.push_back(fmt::format("quote({0}) AS {0} in --select, give --primary-key",
                                    info_.quote(part->name)));
      } else if (found->second.mixes_layouts() && part->transport == Transport::kTyped &&
                 has_many_formats(part->type)) {
        fixes.push_back(fmt::format("--columns '{}:text'", part->name));
      }
    }
    if (fixes.empty()) return;
    if (const auto merged = find_merged_key(connection_, explain(query), parts, context_)) {
      fail(ErrorKind::kData,
           "the key ({}) holds '{}' in two storage classes or formats, which would become one key. "
           "Keep them apart with {}, and reload with --full-refresh.",
           join(query.columns), excerpt(join(*merged), 60), join(fixes));
    }
  }

  ValueConnection& connection_;
  std::unique_ptr<Source> declared_;
  Context context_;
  std::shared_ptr<SharedFindings> shared_;
  Schema columns_;
  Names given_key_;  // This is Relation::needed without the cursor.
  Findings resumed_;
  std::map<std::string, ObservedColumn> observed_;  // Its keys are select items.
  bool has_cursor_ = false;
};

}  // namespace

std::unique_ptr<Source> ValueConnector::open_source(const Relation& relation) {
  const auto connection = std::static_pointer_cast<ValueConnection>(borrow(Purpose::kSource));
  return std::make_unique<ValueSource>(*connection, open_sql_source(connection, relation),
                                       context(), shared_);
}

}  // namespace floodmark::sqlite
