#include "connectors/kafka/source.h"

#include "connectors/kafka/offsets.h"
#include "connectors/kafka/topic_state.h"
#include "data/cell_text.h"
#include "data/time_text.h"
#include "records/record_source.h"

namespace floodmark::kafka {
namespace {

using Action = KeyedMessages::Action;

[[noreturn]] void fail_in(const rd_kafka_message_t& message, const std::string& problem) {
  fail(ErrorKind::kData, "partition {}, offset {}: {}", message.partition, message.offset, problem);
}

template <typename Visit>
void parse_value(records::JsonFields& parser, const rd_kafka_message_t& message, Visit visit) {
  try {
    if (const auto value = value_of(message)) parser.parse(*value, visit);
  } catch (const BadValue& cause) {
    fail_in(message, fmt::format("{}. Load the topic without format=json.", cause.what()));
  }
}

struct ReadPlan {
  OffsetRanges ranges;
  std::int64_t limit;
  std::vector<Part> parts;  // This and field_names have an entry per column.
  Names field_names;
  const records::InferredFields* fields;  // This is null without format=json.
  std::unique_ptr<KeyedMessages> keyed;   // This is null if every message is a row.
};

class MessageStream : public BatchStream {
 public:
  MessageStream(Consumer& consumer, TopicState& state, ReadPlan plan, WireSchema columns)
      : consumer_(consumer),
        state_(state),
        plan_(std::move(plan)),
        reading_(consumer, plan_.ranges),
        columns_(std::move(columns)),
        batch_(columns_) {
    if (plan_.fields != nullptr) slots_.emplace(*plan_.fields, plan_.field_names);
    for (std::size_t i = 0; i < columns_.size(); ++i)
      (plan_.parts[i] == Part::kField ? field_columns_ : own_columns_).push_back(i);
  }

  Batch next() override {
    while (!ended_ && !batch_.full()) {
      const Message message =
          taken_ < plan_.limit ? reading_.next() : Message(nullptr, rd_kafka_message_destroy);
      message ? take(*message) : finish();
    }
    return batch_.finish();
  }

  void interrupt() override { reading_.interrupt(); }

 private:
  void finish() {
    ended_ = true;
    if (slots_) slots_->finish();
    if (plan_.keyed) plan_.keyed->finish(consumer_.context());
    if (!plan_.ranges.empty()) consumer_.check_same_topic();
  }

  void take(const rd_kafka_message_t& message) {
    if (TopicState::Position& last = state_.last[message.partition]; message.offset > last.offset)
      last = {message.offset, timestamp_of(message)};
    if (slots_) {
      slots_->begin_record();
      parse_value(parser_, message, [this](std::string_view name, const records::JsonField& field) {
        slots_->set(name, field.shape, field);
      });
      if (!slots_->fits()) return;
    }
    action_ = plan_.keyed ? plan_.keyed->decide(message) : Action::kWrite;
    if (action_ == Action::kSkip) return;
    ++taken_;
    append_row(message);
    while (action_ == Action::kDelete && plan_.keyed->next_deleted_row()) append_row(message);
  }

  void append_row(const rd_kafka_message_t& message) {
    const auto in_column = [&](std::size_t i, const auto& append_value) {
      try {
        append_value();
      } catch (const BadValue& cause) {
        fail_in(message, bad_value_in(columns_[i].name, cause));
      }
    };
    for (const std::size_t i : own_columns_) in_column(i, [&] { append(i, message); });
    if (plan_.keyed && !value_of(message)) {
      for (const std::size_t i : field_columns_) {
        if (const std::string* text = plan_.keyed->tombstone_field(plan_.field_names[i]))
          in_column(i, [&] { append_text(batch_.column(i), *text); });
      }
    } else if (slots_) {
      for (const auto& [i, field] : slots_->values())
        in_column(i, [&] { records::append_field(batch_.column(i), columns_[i], field); });
    }
    batch_.end_row();
  }

  void append(std::size_t index, const rd_kafka_message_t& message) {
    ColumnBuilder& column = batch_.column(index);
    const auto add = [&column](const std::optional<std::string_view>& bytes) {
      bytes ? append_text(column, *bytes) : column.append_null();
    };
    switch (plan_.parts[index]) {
      case Part::kKey: return add(key_of(message));
      case Part::kValue: return add(value_of(message));
      case Part::kPartition: return column.append_integer(message.partition);
      case Part::kOffset: return column.append_integer(message.offset);
      case Part::kTimestamp: {
        const std::int64_t millis = timestamp_of(message);
        if (millis >= kInfiniteTime / 1000)
          throw BadValue(std::to_string(millis), "is not a time in milliseconds");
        return millis < 0 ? column.append_null() : column.append_fixed(millis * 1000);
      }
      case Part::kHeaders: return add(headers_json(message));
      case Part::kDeletes: return append_text(column, action_ == Action::kDelete ? "1" : "0");
      case Part::kField: return column.append_null();
    }
  }

  Consumer& consumer_;
  TopicState& state_;
  ReadPlan plan_;
  Consumer::Reading reading_;
  WireSchema columns_;
  std::vector<std::size_t> own_columns_;
  std::vector<std::size_t> field_columns_;
  SparseBatchBuilder batch_;
  std::optional<records::RecordSlots<records::JsonField>> slots_;
  records::JsonFields parser_;
  Action action_ = Action::kWrite;
  std::int64_t taken_ = 0;  // The limit counts only messages that gave a row.
  bool ended_ = false;
};

class TopicSource : public records::RecordSource, Resumable, KeyedLog {
 public:
  TopicSource(const Settings& settings, const Context& context, const Relation& relation,
              std::shared_ptr<records::InferredSchemas> schemas)
      : RecordSource(context, {.location = "kafka://" + settings.servers,
                               .relation = relation,
                               .key = {settings.column("partition"), settings.column("offset")},
                               .full_scan = Wholeness::kNever,
                               .types_follow_values = true}),
        settings_(settings),
        own_(message_columns(settings)),
        consumer_(settings, context, topic()),
        fields_(
            relation, std::move(schemas), [this](records::FieldTypes& types) { scan(types); },
            names_of(own_)) {}

  Resumable* resumable() override { return this; }
  KeyedLog* keyed_log() override { return this; }

  const Schema& columns() const override {
    if (!columns_.empty()) return columns_;
    columns_ = own_;
    if (!settings_.splits_json) return columns_;
    // The value column is dropped, since its fields replace it.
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

  std::string state() const override {
    TopicState state = state_;
    state.topic_id = consumer_.topic_id();
    state.fields = settings_.splits_json ? fields_.text() : "";
    // A run without a key does not update key_match.
    if (row_key_.empty()) state.key_match.reset();
    return state.text();
  }

  void resume(const std::string& state) override {
    if (state.empty()) return;
    state_ = TopicState::parse(state);
    if (state_.topic_id != consumer_.topic_id())
      fail_rewritten(fmt::format("topic {} was recreated since the last run", topic()));
    check_last_messages();
    fields_.resume(state_.fields);
  }

  void read_changes_by(const Names& key) override {
    row_key_.clear();
    for (const std::string& name : key)
      row_key_.push_back({name, column_named(name).type, part_of(name)});
    if (std::exchange(state_.key, key) != key) state_.key_match.reset();
  }

  Schema schema(const Query& query) override {
    Schema columns = RecordSource::schema(without_marker(query));
    if (has_marker(query)) columns.push_back({std::string(kDeletedColumn), Type::of(kBoolean)});
    return columns;
  }

  Cursor cursor(const std::string& expression) override {
    if (expression != info_.key[1])
      refuse("the cursor of a topic is its offsets. Drop --incremental-key, or give {}.",
             info_.key[1]);
    return {.expression = expression,
            .type = Type::integer(64),
            .kind = ValueKind::kOffsets,
            .is_log_position = true};
  }

  std::optional<Bounds> bounds(const Query& query, const Cursor& /*cursor*/) override {
    const OffsetRanges ranges = ranges_of(query, consumer_.retained(), topic());
    if (ranges.empty()) return std::nullopt;
    return bounds_of(query.limit ? limited(ranges, *query.limit) : ranges);
  }

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) override {
    const OffsetRanges retained = consumer_.retained();
    ReadPlan plan{.ranges = ranges_of(query, retained, topic()),
                  .limit = query.limit.value_or(INT64_MAX),
                  .field_names = fields_of(without_marker(query)),
                  .fields = settings_.splits_json ? &fields_ : nullptr};
    for (const std::string& name : plan.field_names) plan.parts.push_back(part_of(name));
    if (has_marker(query)) {
      plan.parts.push_back(Part::kDeletes);
      plan.keyed = std::make_unique<KeyedMessages>(consumer_, row_key_, retained, plan.ranges,
                                                   state_.key_match);
    }
    return std::make_unique<MessageStream>(consumer_, state_, std::move(plan), columns);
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

  Part part_of(const std::string& column) const {
    return static_cast<Part>(std::ranges::find(own_, column, &Column::name) - own_.begin());
  }

  bool has_marker(const Query& query) const {
    return !row_key_.empty() && !query.columns.empty() && query.columns.back() == kDeletedColumn;
  }

  Query without_marker(Query query) const {
    if (has_marker(query)) query.columns.pop_back();
    return query;
  }

  // A log that was truncated may have grown back past the mark, and an old broker gives its topics
  // no id. A message that is gone proves nothing, since compaction and retention remove them too.
  void check_last_messages() {
    OffsetRanges ranges;
    for (const auto& [partition, retained] : consumer_.retained()) {
      const auto last = state_.last.find(partition);
      if (last != state_.last.end() && last->second.offset >= retained.first &&
          last->second.offset < retained.end)
        ranges[partition] = {last->second.offset, last->second.offset + 1};
    }
    for_each_message(consumer_, ranges, [this](const rd_kafka_message_t& message) {
      if (timestamp_of(message) != state_.last.at(message.partition).timestamp)
        fail_rewritten(fmt::format(
            "partition {} of topic {} has another message at offset {} than the one that was "
            "loaded: it was truncated or recreated",
            message.partition, topic(), message.offset));
    });
  }

  void check_query(const Query& query) const override {
    RecordSource::check_query(query);
    if (!query.where.empty() || !query.scope.empty())
      refuse("Kafka cannot filter messages. Drop --where and --scope.");
  }

  void scan(records::FieldTypes& types) {
    records::JsonFields parser;
    for_each_message(consumer_, consumer_.retained(), [&](const rd_kafka_message_t& message) {
      context().cancel.throw_if_cancelled();
      std::size_t next = 0;
      parse_value(parser, message, [&](std::string_view name, const records::JsonField& field) {
        next = types.position(name, next);
        types.add(next++, field.shape);
      });
    });
  }

  Settings settings_;
  Schema own_;
  Consumer consumer_;
  records::InferredFields fields_;
  mutable Schema columns_;
  TopicState state_;
  std::vector<KeyColumn> row_key_;  // This is empty if every message is a row.
};

}  // namespace

std::unique_ptr<Source> open_topic(const Settings& settings, const Context& context,
                                   const Relation& relation,
                                   std::shared_ptr<records::InferredSchemas> schemas) {
  return std::make_unique<TopicSource>(settings, context, relation, std::move(schemas));
}

}  // namespace floodmark::kafka
