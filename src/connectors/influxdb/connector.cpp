#include "connectors/influxdb/connector.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "connectors/influxdb/session.h"
#include "data/cell_text.h"
#include "data/time_text.h"
#include "records/record_source.h"

namespace floodmark::influxdb {
namespace {

using Json = nlohmann::json;

std::string in_quotes(const std::string& name) {
  return '"' + replace_all(replace_all(name, "\\", "\\\\"), "\"", "\\\"") + '"';
}

Type field_type(const std::string& name) {
  if (name == "float") return Type::floating(64);
  if (name == "integer") return Type::integer(64);
  if (name == "unsigned") return Type::decimal(20, 0);
  return Type::of(name == "boolean" ? kBoolean : kText);
}

// InfluxDB's own limits lie just inside those of 64 bits.
std::int64_t nanos_of(const Value& value) {
  constexpr std::int64_t kMaxSeconds = kInfiniteTime / kNanosPerSecond - 1;
  const Instant instant = Instant::parse(value.text());
  return std::clamp(instant.seconds, -kMaxSeconds, kMaxSeconds) * kNanosPerSecond + instant.nanos;
}

class PointStream : public BatchStream {
 public:
  // `positions` are the columns' indexes in a point: the time, then `tags` tags, then the fields.
  PointStream(Session& session, std::vector<std::size_t> positions, std::size_t tags,
              WireSchema columns)
      : session_(session),
        positions_(std::move(positions)),
        tags_(tags),
        columns_(std::move(columns)),
        batch_(columns_) {}

  Batch next() override {
    while (!ended_ && !batch_.full()) {
      const auto points = session_.next();
      ended_ = !points;
      for (const Json& point : points.value_or(Json::array())) append_row(point);
    }
    return batch_.finish();
  }

  void interrupt() override { session_.interrupt(); }

 private:
  void append_row(const Json& point) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      try {
        append(batch_.column(i), point.at(positions_[i]), positions_[i]);
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  void append(ColumnBuilder& column, const Json& value, std::size_t position) const {
    // To InfluxDB, a missing tag is an empty one. That also lets it be a part of the key.
    if (value.is_null()) return position <= tags_ ? column.append_bytes("") : column.append_null();
    if (position == 0) return column.append_fixed(value.get<std::int64_t>());
    if (column.type().kind == kFloat) return column.append_fixed(value.get<double>());
    append_text(column, value.is_string() ? value.get<std::string>() : value.dump());
  }

  Session& session_;
  std::vector<std::size_t> positions_;
  std::size_t tags_;
  WireSchema columns_;
  BatchBuilder batch_;
  bool ended_ = false;
};

class Measurement : public records::RecordSource, OpenTransactions {
 public:
  Measurement(const Settings& settings, const Context& context, const Relation& relation)
      : RecordSource(context, {.location = settings.location(),
                               .relation = relation,
                               .full_scan = Wholeness::kNever}),
        session_(settings, context),
        from_(" FROM " + in_quotes(relation.table.name)) {
    columns_.push_back({"time", {.kind = kTimestampTz, .size = kNanosecondDigits}});
    for (const Json& tag : session_.query("SHOW TAG KEYS" + from_)) {
      columns_.push_back({tag.at(0), Type::of(kText)});
      items_.push_back(in_quotes(tag.at(0)) + "::tag");
    }
    info_.key = names_of(columns_);
    const Json fields = session_.query("SHOW FIELD KEYS" + from_);
    if (fields.empty()) fail_missing();
    // A field may have another type in another shard, and is then listed once for each type.
    for (const Json& field : fields) {
      const std::string name = field.at(0);
      const std::string type = field.at(1);
      if (std::ranges::count(fields, field.at(0), [](const Json& each) { return each.at(0); }) > 1)
        refuse(
            "field \"{}\" of {} has several types, and InfluxDB would convert or drop some of its "
            "values.",
            name, relation.table.name);
      columns_.push_back({contains(info_.key, name) ? name + "_field" : name, field_type(type)});
      items_.push_back(in_quotes(name) + "::field");
    }
  }

  OpenTransactions* transactions() override { return this; }
  std::vector<OpenTransaction> open_transactions() override { return {}; }
  const Schema& columns() const override { return columns_; }

  Cursor cursor(const std::string& expression) override {
    if (expression != "time")
      refuse("a measurement is windowed by time. Give --incremental-key time.");
    return {expression, columns_[0].type, ValueKind::kTimestampTz};
  }

  std::optional<Bounds> bounds(const Query& query, const Cursor& /*cursor*/) override {
    if (query.limit == 0) return std::nullopt;
    const auto time_of = [&](const std::string& rest) -> std::optional<Value> {
      const Json points = session_.query(select(query) + rest);
      if (points.empty()) return std::nullopt;
      return Value::parse(ValueKind::kTimestampTz,
                          Instant::from_ticks(points[0].at(0), kNanosPerSecond).text(true));
    };
    const auto least = time_of(" LIMIT 1");
    if (!least) return std::nullopt;
    auto greatest =
        query.limit ? time_of(fmt::format(" LIMIT 1 OFFSET {}", *query.limit - 1)) : std::nullopt;
    if (!greatest) greatest = time_of(" ORDER BY time DESC LIMIT 1");
    return Bounds{*least, greatest.value_or(*least)};
  }

  // A point's time is set by its writer. One series grows in order, but the writers of several
  // each send their points in batches, so a point often arrives after a newer one.
  std::string late_commit_risk(const Cursor& /*cursor*/) override {
    const bool has_tags = info_.key.size() > 1;
    // A writer's clock may be ahead, but a point in the far future is no sign of recent writes.
    const std::string recent = " WHERE time > now() - 1h AND time < now() + 1h LIMIT 1";
    if (!has_tags || session_.query(select({}) + recent).empty()) return "";
    return fmt::format(
        "{} is being written to, and a point of one series may arrive after a newer one of another",
        relation().table.name);
  }

  std::optional<ServerClock> clock() override {
    session_.query("SHOW MEASUREMENTS LIMIT 1");
    const auto seconds = session_.date();
    if (!seconds) return std::nullopt;
    return ServerClock{*seconds * kMicrosPerSecond};
  }

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) override {
    std::vector<std::size_t> positions;
    for (const std::string& name : fields_of(query))
      positions.push_back(static_cast<std::size_t>(&column_named(name) - columns_.data()));
    session_.start(explain(query));
    return std::make_unique<PointStream>(session_, positions, info_.key.size() - 1, columns);
  }

  std::string explain(const Query& query) const override {
    return select(query) + (query.limit > 0 ? fmt::format(" LIMIT {}", *query.limit) : "");
  }

 private:
  void check_query(const Query& query) const override {
    RecordSource::check_query(query);
    if (!query.scope.empty()) refuse("InfluxDB takes no --scope.");
    const std::vector<Token> tokens = tokenize(query.where);
    const auto has = [&tokens](std::string_view word) {
      return std::ranges::any_of(tokens, [word](const Token& token) {
        return token.kind != Token::Kind::kString && equal_ignoring_case(token.unquoted(), word);
      });
    };
    if (has("time") && has("or"))
      refuse(
          "InfluxDB finds no point for times joined by OR. Bound the time with --interval-start "
          "and --interval-end.");
    if (contains(query.where, ";") || contains(query.where, "--") || contains(query.where, "/*"))
      refuse("for InfluxDB, --where must be one condition, with no semicolon or comment.");
  }

  [[noreturn]] void fail_missing() {
    Names known;
    for (const Json& measurement : session_.query("SHOW MEASUREMENTS LIMIT 1000"))
      known.push_back(measurement.at(0));
    if (contains(known, relation().table.name))
      fail(ErrorKind::kSource,
           "measurement {} has no field in this retention policy. Give its policy with "
           "retention_policy= in the URI.",
           relation().table.name);
    fail(ErrorKind::kSource, "measurement {} does not exist in {}.{}", relation().table.name,
         info_.location, suggestion(relation().table.name, known));
  }

  // Selects every field, since InfluxDB omits a point that has none of the selected ones.
  std::string select(const Query& query) const {
    Names terms;
    if (!query.where.empty()) terms.push_back("(" + query.where + ")");
    if (query.limit == 0) terms.emplace_back("false");
    for (const CursorRange& range : query.ranges) {
      if (!range.window) terms.emplace_back("false");
      const auto [expression, start, stop] = range.window.value_or(Window{});
      if (start.value)
        terms.push_back(
            fmt::format("time >{} {}", start.included ? "=" : "", nanos_of(*start.value)));
      if (stop.value)
        terms.push_back(
            fmt::format("time <{} {}", stop.included ? "=" : "", nanos_of(*stop.value)));
    }
    return "SELECT " + join(items_) + from_ +
           (terms.empty() ? "" : " WHERE " + join(terms, " AND "));
  }

  Session session_;
  std::string from_;
  Schema columns_;
  Names items_;
};

class InfluxConnector : public Connector {
 public:
  InfluxConnector(const Uri& uri, const Context& context)
      : Connector(context, {.default_cursor = "time"}), settings_(Settings::parse(uri)) {}

  std::string table_for(const std::string& typed, const std::string& /*otherwise*/) const override {
    return records::whole_name(typed, "InfluxDB");
  }
  std::string default_dest_table(const std::string& typed) const override {
    return records::without_dots(typed);
  }

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return std::make_unique<Measurement>(settings_, context(), relation);
  }

 private:
  Settings settings_;
};

}  // namespace

ConnectorKind kind() {
  return {{"InfluxDB", {"influxdb"}, Wholeness::kNever}, connector_of<InfluxConnector>};
}

}  // namespace floodmark::influxdb
