#include "connectors/mongodb/read/source.h"

#include "connectors/mongodb/client/bson_reading.h"
#include "connectors/mongodb/read/filters.h"
#include "connectors/mongodb/read/late_commits.h"
#include "connectors/mongodb/read/read_view.h"
#include "contract/table_catalog.h"
#include "data/value_order.h"
#include "records/record_source.h"

namespace floodmark::mongodb {
namespace {

using records::Shape;

// The documents of a read, which may be in a log's snapshot.
class SnapshotDocuments {
 public:
  // `has_outlasted` is null for any other read.
  SnapshotDocuments(std::function<Documents()> start, std::atomic<bool>* has_outlasted)
      : start_(std::move(start)), has_outlasted_(has_outlasted) {}

  const bson_t* next() {
    try {
      if (!documents_) documents_.emplace(start_());
      return documents_->next();
    } catch (const ServerError& error) {
      if (has_outlasted_ == nullptr || !error.is_snapshot_lost()) throw;
      if (!error.is_snapshot_too_old()) throw OutsideSnapshot(error.what());
      *has_outlasted_ = true;
      throw OutsideSnapshot(
          "the read took longer than the server keeps a snapshot, and scd2 needs one. Raise the "
          "server's minSnapshotHistoryWindowInSeconds for this copy.");
    }
  }

 private:
  std::function<Documents()> start_;
  std::optional<Documents> documents_;
  std::atomic<bool>* has_outlasted_;
};

class DocumentStream : public BatchStream {
 public:
  DocumentStream(SnapshotDocuments documents, const Context& context,
                 const records::InferredFields& fields, const Names& read, WireSchema columns)
      : documents_(std::move(documents)),
        context_(context),
        slots_(fields, read),
        columns_(std::move(columns)),
        batch_(columns_) {}

  Batch next() override {
    while (!ended_ && !batch_.full()) {
      context_.cancel.throw_if_cancelled();
      const bson_t* document = stopped_ ? nullptr : documents_.next();
      ended_ = document == nullptr;
      ended_ ? slots_.finish() : append_row(*document);
    }
    return batch_.finish();
  }

  void interrupt() override { stopped_ = true; }

 private:
  void append_row(const bson_t& document) {
    slots_.begin_record();
    try {
      for_each_field(document, [this](const bson_iter_t& field) {
        slots_.set(name_of(field), shape_of(field), field);
      });
    } catch (const BadValue& cause) {
      const Document whole(document);
      const auto id = whole.find("_id");
      fail(ErrorKind::kData, "the document with the _id '{}': {}.", id ? plain_text(*id) : "",
           cause.what());
    }
    if (!slots_.fits()) return;
    for (const auto& [i, value] : slots_.values()) {
      try {
        append_value(batch_.column(i), columns_[i], value);
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  SnapshotDocuments documents_;
  const Context& context_;
  records::RecordSlots<bson_iter_t> slots_;
  WireSchema columns_;
  SparseBatchBuilder batch_;
  bool ended_ = false;
  std::atomic<bool> stopped_ = false;
};

// Binds omniload's placeholders, which are strings so that the pipeline stays JSON.
void bind_interval(Json& json, const Relation& relation) {
  if (json.is_structured()) {
    for (Json& item : json) bind_interval(item, relation);
  } else if (json == ":interval_start" || json == ":interval_end") {
    const bool is_start = json == ":interval_start";
    const std::string flag = (is_start ? relation.interval_start : relation.interval_end)
                                 .value_or(is_start ? "0001-01-01" : "9999-12-31 23:59:59.999");
    const Value time = parse_option(json.get<std::string>(), ValueKind::kTimestampTz, flag);
    json = date_json(Instant::parse(time.text()));
  }
}

Json stages_of(const std::string& pipeline, const Relation& relation) {
  Json stages = pipeline.empty() ? Json::array() : parse_json(pipeline, "a pipeline");
  for (const Json& stage : stages) {
    if (!stage.is_object() || stage.contains("$out") || stage.contains("$merge"))
      refuse("a pipeline must be an array of stages, and none may write.");
  }
  bind_interval(stages, relation);
  return stages;
}

// Values of one class compare with each other, and with no others.
std::optional<ValueKind> class_of(const bson_iter_t& value) {
  if (BSON_ITER_HOLDS_NUMBER(&value) || BSON_ITER_HOLDS_DECIMAL128(&value))
    return ValueKind::kDecimal;
  switch (shape_of(value)) {
    case Shape::kText: return ValueKind::kText;
    case Shape::kTime: return ValueKind::kTimestampTz;
    case Shape::kObjectId: return ValueKind::kObjectId;
    default: return std::nullopt;
  }
}

class MongoSource : public records::RecordSource, Resumable, OpenTransactions {
 public:
  MongoSource(const SourceTerms& terms, const Context& context, const Relation& relation,
              const std::string& pipeline)
      : RecordSource(context, {.location = terms.address.location,
                               .relation = relation,
                               .types_follow_values = true}),
        stages_(stages_of(pipeline, relation)),
        client_(terms.address, context, ErrorKind::kSource),
        type_(find_type()),
        view_(client_, relation.table, type_ != "collection",
              relation.snapshot.empty() ? std::nullopt : std::optional(time_at(relation.snapshot))),
        has_outlasted_(relation.snapshot.empty() ? nullptr : terms.has_outlasted_snapshot),
        fields_(relation, terms.schemas, [this](records::FieldTypes& types) { scan(types); }) {
    if (stages_.empty() && type_ == "collection") info_.key = {"_id"};
    // A scan meets each document that stays where it is. One that moves to another shard meanwhile
    // is in the log.
    if (type_ != "view" && (terms.reads_log || client_.topology() != Topology::kSharded))
      info_.full_scan = Wholeness::kAlways;
    if (!stages_.empty()) info_.full_scan = Wholeness::kNever;
  }

  Resumable* resumable() override { return this; }
  OpenTransactions* transactions() override { return this; }

  // Line one has the fields, and line two the oplog position that the reads have reached.
  std::string state() const override {
    const std::string fields = fields_.text();
    return view_.time() == 0 ? fields : fmt::format("{}\n{}", fields, view_.time());
  }

  void resume(const std::string& state) override {
    const std::size_t end = state.find('\n');
    fields_.resume(state.substr(0, end));
    if (end != std::string::npos)
      view_.start_after(std::strtoull(state.substr(end + 1).c_str(), nullptr, 10));
  }

  const Schema& columns() const override {
    if (!columns_.empty()) return columns_;
    columns_ = fields_.columns();
    if (find_column(columns_, "_id") == nullptr && (!info_.key.empty() || columns_.empty()) &&
        !fields_.is_closed())
      columns_.insert(columns_.begin(), {"_id", Type::of(kUntyped)});
    for (auto& [name, type] : columns_) {
      if (!fields_.is_typed(name))
        type.native = {std::string(kEngine), to_string(type), NativeType::Reach::kVerbatim};
    }
    return columns_;
  }

  Cursor cursor(const std::string& expression) override {
    const Type& type = column_named(expression).type;
    if (contains(expression, ".") || expression.starts_with('$'))
      refuse("{} cannot be a cursor: MongoDB would take its name for a path.", expression);
    Cursor unknown{expression, type, cursor_kind(type).value_or(ValueKind::kText), true};
    const Query any = Query{}.with({unknown, Window{}});
    const auto least = extreme(any, expression, 1);
    if (!least) return unknown;
    const auto kind = class_of(least->find(expression).value());
    if (!kind || kind != class_of(extreme(any, expression, -1).value().find(expression).value()) ||
        !cursor_kind(type))
      refuse("{} cannot be a cursor: its values must all be numbers, dates, ObjectIds or strings.",
             expression);
    if (const std::string text = plain_text(least->find(expression).value());
        kind == ValueKind::kText && contains(text, ":") && Instant::try_parse(text))
      check_one_format(expression, text);
    return {expression, type,
            kind == ValueKind::kDecimal && is_numeric(unknown.kind) ? unknown.kind : *kind};
  }

  std::optional<Bounds> bounds(const Query& query, const Cursor& cursor) override {
    view_.catch_up();
    const auto least = extreme(query, cursor.expression, 1);
    const auto greatest = least ? extreme(query, cursor.expression, -1) : std::nullopt;
    if (!greatest) return std::nullopt;
    const auto value = [&](const Document& document) {
      return Value::parse(cursor.kind, plain_text(document.find(cursor.expression).value()));
    };
    try {
      if (cursor.kind == ValueKind::kObjectId) newest_id_ = value(*greatest);
      return Bounds{value(*least), value(*greatest)};
    } catch (const BadValue& cause) {
      fail(ErrorKind::kData, "cursor {}: {}. Fix the value, or reload with --full-refresh.",
           cursor.expression, cause.what());
    }
  }

  std::vector<OpenTransaction> open_transactions() override {
    if (newest_id_) wait_out_second_of(client_, *newest_id_);
    return risk().empty() ? list_open_transactions(client_) : std::vector<OpenTransaction>{};
  }
  std::string late_commit_risk(const Cursor& /*cursor*/) override { return risk(); }
  std::optional<ServerClock> clock() override { return clock_of(client_); }

  // The reads must see what closed transactions have committed, and all that another run loaded
  // before this one got the lock.
  std::unique_ptr<ReadSnapshot> begin(Completeness /*completeness*/) override {
    view_.catch_up();
    // A collection that was dropped during the run reads as empty, with no error.
    return std::make_unique<PlainReads>(std::bind_front(&MongoSource::read, this),
                                        [this] { find_type(); });
  }

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) override {
    return std::make_unique<DocumentStream>(read_all(read_stages(query), query), context(), fields_,
                                            fields_of(query), columns);
  }

  std::string explain(const Query& query) const override {
    return fmt::format("{}.aggregate({})", to_string(relation().table), read_stages(query).dump());
  }

 private:
  void check_query(const Query& query) const override {
    RecordSource::check_query(query);
    if (!query.where.empty() && !parse_json(query.where, "--where").is_object())
      refuse("for MongoDB, --where must be a filter, such as {{\"paid\": true}}.");
  }

  const std::string& risk() {
    if (!risk_) risk_ = why_transactions_are_hidden(client_);
    return *risk_;
  }

  // A time in another format could sort below the mark, though it is later.
  void check_one_format(const std::string& field, const std::string& example) const {
    const Json pattern = regex_json(pattern_of_time(example));
    Json stages = stages_;
    stages.insert(stages.end(), {{{"$match", {{field, {{"$gte", ""}, {"$not", pattern}}}}}},
                                 {{"$limit", 1}},
                                 {{"$project", {{field, 1}}}}});
    if (const auto other = view_.aggregate(stages, false).next_copy())
      refuse(
          "{0} cannot be a cursor: it holds times as strings, which compare as text, in more than "
          "one zone or format, such as '{1}' and '{2}'. Convert them in a pipeline, as in "
          R"(COLLECTION:[{{"$set": {{"{0}": {{"$toDate": "${0}"}}}}}}].)",
          field, example, excerpt(plain_text(other->find(field).value()), 60));
  }

  // Returns "collection", "view" or "timeseries". Fails if the name does not exist.
  std::string find_type() const {
    const TableName& name = relation().table;
    if (const auto entry = client_.describe(name, true)) return entry->json().at("type");
    Names known;
    const Json reply = client_.run(
        name.schema, {{"listCollections", 1}, {"nameOnly", true}, {"authorizedCollections", true}});
    for (const Json& entry : reply.at("cursor").at("firstBatch")) known.push_back(entry.at("name"));
    fail(ErrorKind::kSource, "collection {} does not exist in {}.{}", to_string(name),
         info_.location, suggestion(name.name, known));
  }

  SnapshotDocuments read_all(const Json& stages, const Query& query) const {
    return {[this, stages, query] { return run(stages, query); }, has_outlasted_.get()};
  }

  Documents run(const Json& stages, const Query& query) const {
    const bool bytewise =
        !query.scope.empty() || std::ranges::any_of(query.ranges, [](const CursorRange& range) {
          return range.cursor.bytewise;
        });
    return view_.aggregate(stages, bytewise);
  }

  Json matching(const Query& query) const {
    std::vector<Json> filters = {
        query.where.empty() ? Json::object() : parse_json(query.where, "--where"),
        filter_of(query.scope)};
    for (const CursorRange& range : query.ranges) filters.push_back(filter_of(range));
    Json stages = stages_;
    if (const Json filter = all_of(filters); !filter.empty())
      stages.push_back({{"$match", filter}});
    return stages;
  }

  // Leaves out a document with no cursor value if one with its key has a value.
  void add_without(Json& stages, const Query& query) const {
    const auto& [key, cursor] = query.without.value();
    Json ours = Json::object();
    Json same = Json::array();
    for (const std::string& name : key) {
      const std::string variable = fmt::format("k{}", same.size());
      ours[variable] = "$" + name;
      same.push_back({{"$eq", {"$" + name, "$$" + variable}}});
    }
    Json same_key =
        matching(Query{.where = query.where, .scope = query.scope}.with({cursor, Window{}}));
    same_key.insert(same_key.end(), {{{"$match", {{"$expr", {{"$and", same}}}}}}, {{"$limit", 1}}});
    Query set = query;
    set.ranges.back().with_unset = false;
    Json unset = matching(query.with({cursor, std::nullopt, true}));
    unset.push_back({{"$lookup",
                      {{"from", relation().table.name},
                       {"let", ours},
                       {"pipeline", same_key},
                       {"as", "_floodmark_rivals"}}}});
    unset.insert(unset.end(), {{{"$match", {{"_floodmark_rivals", Json::array()}}}},
                               {{"$unset", "_floodmark_rivals"}}});
    stages = matching(set);
    stages.push_back({{"$unionWith", {{"coll", relation().table.name}, {"pipeline", unset}}}});
  }

  Json read_stages(const Query& query) const {
    Json stages = matching(query);
    if (query.without) add_without(stages, query);
    if (query.limit)
      stages.push_back(*query.limit > 0 ? Json{{"$limit", *query.limit}}
                                        : Json{{"$match", {{"$expr", false}}}});
    const Names fields = fields_of(query);
    if (fields_.is_closed() && std::ranges::none_of(fields, [](const std::string& name) {
          return name.empty() || contains(name, ".") || name.starts_with('$');
        })) {
      Json kept = {{"_id", 0}};
      for (const std::string& name : fields) kept[name] = 1;
      stages.push_back({{"$project", kept}});
    }
    return stages;
  }

  // Finds the document with the least or greatest value, by an index if there is one.
  std::optional<Document> extreme(const Query& query, const std::string& field,
                                  int direction) const {
    if (query.limit == 0) return std::nullopt;
    Json stages = matching(query);
    if (query.limit)
      stages.insert(stages.end(), {{{"$sort", {{field, 1}}}}, {{"$limit", *query.limit}}});
    stages.insert(
        stages.end(),
        {{{"$sort", {{field, direction}}}}, {{"$limit", 1}}, {{"$project", {{field, 1}}}}});
    return run(stages, query).next_copy();
  }

  void scan(records::FieldTypes& types) const {
    for (SnapshotDocuments all = read_all(stages_, {}); const bson_t* document = all.next();) {
      context().cancel.throw_if_cancelled();
      std::size_t next = 0;
      for_each_field(*document, [&](const bson_iter_t& field) {
        next = types.position(name_of(field), next);
        types.add(next++, shape_of(field));
      });
    }
  }

  Json stages_;
  Client client_;
  std::string type_;
  mutable ReadView view_;
  std::shared_ptr<std::atomic<bool>> has_outlasted_;
  records::InferredFields fields_;
  mutable Schema columns_;
  std::optional<Value> newest_id_;
  std::optional<std::string> risk_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceTerms& terms, const Context& context,
                                    Relation relation, const std::string& pipeline) {
  relation.table = terms.address.resolve(relation.table);
  return std::make_unique<MongoSource>(terms, context, relation, pipeline);
}

}  // namespace floodmark::mongodb
