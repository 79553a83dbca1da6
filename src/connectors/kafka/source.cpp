#include "connectors/kafka/source.h"

#include "connectors/kafka/offsets.h"
#include "connectors/records/json_fields.h"
#include "connectors/records/record_source.h"
#include "core/cell_text.h"
#include "core/time_text.h"
#include "transform/json_text.h"

namespace floodmark::kafka {
namespace {

using enum TypeKind;

// Where a column's values come from.
enum class Part : std::uint8_t { kKey, kValue, kPartition, kOffset, kTimestamp, kHeaders, kField };

// In the order of Part.
Schema message_columns(const Settings& settings) {
  const Type text{.kind = kText, .loose = true};  // So that --columns can have its bytes.
  Schema columns = {{"key", text},
                    {"value", text},
                    {"partition", Type::integer(32)},
                    {"offset", Type::integer(64)},
                    {"timestamp", Type::of(kTimestampTz)},
                    {"headers", Type::of(kJson)}};
  for (Column& column : columns) column.name = settings.column(column.name);
  return columns;
}

std::string_view bytes_of(const void* bytes, std::size_t size) {
  return {static_cast<const char*>(bytes), size};
}

[[noreturn]] void fail_in(const rd_kafka_message_t& message, const std::string& problem) {
  fail(ErrorKind::kData, "partition {}, offset {}: {}", message.partition, message.offset, problem);
}

template <typename Visit>
void parse_value(records::JsonFields& parser, const rd_kafka_message_t& message, Visit visit) {
  try {
    if (message.payload != nullptr) parser.parse(bytes_of(message.payload, message.len), visit);
  } catch (const BadValue& cause) {
    fail_in(message, fmt::format("{}. Load the topic without format=json.", cause.what()));
  }
}

// A list, since a name may repeat.
std::optional<std::string> headers_json(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const auto code = rd_kafka_message_headers(&message, &headers);
  if (code == RD_KAFKA_RESP_ERR__NOENT) return std::nullopt;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw BadValue("the headers are damaged");
  std::string json = "[";
  const char* name = nullptr;
  const void* value = nullptr;
  for (std::size_t i = 0, size = 0;
       rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
       ++i) {
    json += i == 0 ? R"({"key":)" : R"(,{"key":)";
    append_json_string(json, name);
    const std::string_view bytes = bytes_of(value, size);
    json += is_utf8(bytes) ? R"(,"value":)" : R"(,"hex":)";
    value == nullptr
        ? void(json += "null")
        : append_json_string(json, is_utf8(bytes) ? std::string(bytes) : to_hex(bytes));
    json += '}';
  }
  return json + "]";
}

class MessageStream : public BatchStream {
 public:
  // `fields` is null unless values are split.
  MessageStream(Consumer& consumer, const OffsetRanges& ranges, std::int64_t limit,
                std::vector<Part> parts, const records::InferredFields* fields, const Names& read,
                WireSchema columns)
      : reading_(consumer, ranges),
        limit_(limit),
        parts_(std::move(parts)),
        columns_(std::move(columns)),
        batch_(columns_) {
    if (fields != nullptr) slots_.emplace(*fields, read);
  }

  Batch next() override {
    while (!ended_ && !batch_.full()) {
      const Message message =
          batch_.row() < limit_ ? reading_.next() : Message(nullptr, rd_kafka_message_destroy);
      ended_ = !message;
      if (message) append_row(*message);
    }
    if (ended_ && slots_) slots_->finish();
    return batch_.finish();
  }

  void interrupt() override { reading_.interrupt(); }

 private:
  void append_row(const rd_kafka_message_t& message) {
    if (slots_) {
      slots_->begin_record();
      parse_value(parser_, message, [this](std::string_view name, const records::JsonField& field) {
        slots_->set(name, field.shape, field);
      });
      if (!slots_->fits()) return;
    }
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      try {
        append(i, message);
      } catch (const BadValue& cause) {
        fail_in(message, bad_value_in(columns_[i].name, cause));
      }
    }
    batch_.end_row();
  }

  void append(std::size_t index, const rd_kafka_message_t& message) {
    ColumnBuilder& column = batch_.column(index);
    const auto add = [&column](const void* bytes, std::size_t size) {
      bytes == nullptr ? column.append_null() : append_text(column, bytes_of(bytes, size));
    };
    switch (parts_[index]) {
      case Part::kKey: return add(message.key, message.key_len);
      case Part::kValue: return add(message.payload, message.len);
      case Part::kPartition: return column.append_integer(message.partition);
      case Part::kOffset: return column.append_integer(message.offset);
      case Part::kTimestamp: {
        const std::int64_t millis = rd_kafka_message_timestamp(&message, nullptr);
        if (millis >= kInfiniteTime / 1000)
          throw BadValue(std::to_string(millis), "is no time in milliseconds");
        return millis < 0 ? column.append_null() : column.append_fixed(millis * 1000);
      }
      case Part::kHeaders: {
        const auto json = headers_json(message);
        return json ? append_text(column, *json) : column.append_null();
      }
      case Part::kField: {
        const records::JsonField* field = slots_.value().value(index);
        return field == nullptr ? column.append_null()
                                : records::append_field(column, columns_[index], *field);
      }
    }
  }

  Consumer::Reading reading_;
  std::int64_t limit_;
  std::vector<Part> parts_;
  WireSchema columns_;
  BatchBuilder batch_;
  std::optional<records::RecordSlots<records::JsonField>> slots_;
  records::JsonFields parser_;
  bool ended_ = false;
};

class TopicSource : public records::RecordSource {
 public:
  TopicSource(const Settings& settings, const Context& context, const Relation& relation,
              std::shared_ptr<records::Lessons> lessons)
      : RecordSource(context, "kafka://" + settings.servers, relation),
        settings_(settings),
        own_(message_columns(settings)),
        key_{settings.column("partition"), settings.column("offset")},
        consumer_(settings, context, topic()),
        fields_(
            relation, std::move(lessons), [this](records::FieldTypes& types) { scan(types); },
            names_of(own_)) {}

  SourceCapabilities capabilities() const override {
    return {.wholeness = Wholeness::kNever, .takes_sql = false, .takes_memo = true};
  }
  const Names& key() const override { return key_; }

  const Schema& columns() const override {
    if (!columns_.empty()) return columns_;
    columns_ = own_;
    if (!settings_.splits_json) return columns_;
    // Its fields say all that the value does.
    columns_.erase(columns_.begin() + static_cast<int>(Part::kValue));
    const Schema fields = fields_.columns();
    for (const Column& field : fields) {
      if (find_column(own_, field.name) != nullptr)
        refuse(
            "a message has a field {}, which is the name of one of floodmark's columns. Load the "
            "topic without format=json.",
            field.name);
    }
    columns_.insert(columns_.begin(), fields.begin(), fields.end());
    return columns_;
  }

  // The topic's id, a space, and the fields.
  std::string memo() const override {
    return consumer_.topic_id() + " " + (settings_.splits_json ? fields_.memo() : "");
  }

  void resume(const std::string& memo) override {
    if (memo.empty()) return;
    if (!memo.starts_with(consumer_.topic_id() + " "))
      fail(ErrorKind::kSource,
           "topic {} was made anew since the last run, so the mark means nothing in it. Reload "
           "with --full-refresh, or use floodmark state set.",
           topic());
    fields_.resume(memo.substr(memo.find(' ') + 1));
  }

  Cursor cursor(const std::string& expression) override {
    if (expression != key_[1])
      refuse("a topic is followed by its offsets. Drop --incremental-key, or give {}.", key_[1]);
    return {expression, Type::integer(64), ValueKind::kOffsets};
  }

  std::optional<Bounds> bounds(const Query& query, const Cursor& /*cursor*/) override {
    const OffsetRanges ranges = ranges_of(query, consumer_.held(), topic());
    if (ranges.empty()) return std::nullopt;
    return bounds_of(query.limit ? limited(ranges, *query.limit) : ranges);
  }

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) override {
    Names fields = fields_of(query);
    std::vector<Part> parts;
    for (std::string& name : fields) {
      parts.push_back(
          static_cast<Part>(std::ranges::find(own_, name, &Column::name) - own_.begin()));
      if (parts.back() != Part::kField) name.clear();
    }
    return std::make_unique<MessageStream>(
        consumer_, ranges_of(query, consumer_.held(), topic()), query.limit.value_or(INT64_MAX),
        parts, settings_.splits_json ? &fields_ : nullptr, fields, columns);
  }

  std::string explain(const Query& query) const override {
    const std::optional<Window> window =
        query.ranges.empty() ? Window{} : query.ranges.back().window;
    if (!window) return "no message";
    return fmt::format("the committed messages of {}, from {} up to {}", topic(),
                       window->start.value ? window->start.value->text() : "its start",
                       window->stop.value ? window->stop.value->text() : "its end");
  }

 private:
  const std::string& topic() const { return relation().table.name; }

  void check_query(const Query& query) const override {
    RecordSource::check_query(query);
    if (!query.where.empty() || !query.scope.empty())
      refuse("Kafka cannot filter messages. Drop --where and --scope.");
  }

  void scan(records::FieldTypes& types) {
    records::JsonFields parser;
    for (Consumer::Reading all(consumer_, consumer_.held()); const Message message = all.next();) {
      context().cancel.throw_if_cancelled();
      std::size_t next = 0;
      parse_value(parser, *message, [&](std::string_view name, const records::JsonField& field) {
        next = types.position(name, next);
        types.add(next++, field.shape);
      });
    }
  }

  Settings settings_;
  Schema own_;
  Names key_;
  Consumer consumer_;
  records::InferredFields fields_;
  mutable Schema columns_;
};

}  // namespace

std::unique_ptr<Source> open_topic(const Settings& settings, const Context& context,
                                   const Relation& relation,
                                   std::shared_ptr<records::Lessons> lessons) {
  return std::make_unique<TopicSource>(settings, context, relation, std::move(lessons));
}

}  // namespace floodmark::kafka
