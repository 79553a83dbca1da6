#include "cluster/tasks.h"

#include <nlohmann/json.hpp>

#include "connectors/registry.h"
#include "contract/distinct_reads.h"
#include "data/prefetch.h"

template <>
struct nlohmann::adl_serializer<floodmark::Value> {
  static void to_json(json& out, const floodmark::Value& value) {
    out = json::array({value.kind(), value.text()});
  }
  static floodmark::Value from_json(const json& in) {
    return floodmark::Value::parse(in.at(0), in.at(1).get<std::string>());
  }
};

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

template <>
struct nlohmann::adl_serializer<std::shared_ptr<const floodmark::DocumentFields>> {
  using Fields = floodmark::DocumentFields;

  static void to_json(json& out, const std::shared_ptr<const Fields>& fields) {
    out = fields ? json(fields->text()) : json();
  }
  static void from_json(const json& in, std::shared_ptr<const Fields>& fields) {
    fields = in.is_null() ? nullptr : std::make_shared<const Fields>(Fields::parse(in));
  }
};

namespace floodmark {

// NOLINTBEGIN(bugprone-macro-parentheses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NativeType, engine, name, reach, was_text, prints_itself,
                                   is_here, is_text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, kind, size, scale, padded, trimmed, loose, native,
                                   inferred, digits_seen, places_seen, may_be_whole, has_spellings,
                                   children, labels, json, required, measured)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WireColumn, name, type, transport)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mask, algorithm, parameter, fields)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FieldMask, path, mask)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TakenField, name, path, type, skips_objects, is_new, is_inferred,
                                   known)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnRoute, source, hint, strips_nul, unquotes_json, is_key,
                                   mask, is_constant, constant, field)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Relation, table, sql, interval_start, interval_end, types,
                                   listed, needed, without_children, snapshot)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Edge, value, included)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Window, expression, start, stop)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cursor, expression, type, kind, guessed, bytewise,
                                   is_log_position)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CursorRange, cursor, window, with_unset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, column, op, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bucket, column, hashed, index, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Superseded, key, cursor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Query, columns, where, hint, scope, ranges, without, bucket,
                                   limit, slice, order)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadTask, uri, relation, query, slices, completeness, routes,
                                   written)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeleteLimit, amount, is_percentage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteRule, on_match, remove)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadSpec, rule, columns, key, key_is_declared, last_column,
                                   validity, start_over, refuse_drift, max_deletes, partition_by,
                                   is_distributed, erase_old_values, renames, retyped,
                                   is_always_staged)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ticket, uri, table, spec, routes, written)
// NOLINTEND(bugprone-macro-parentheses)

namespace {

class TaskRows : public BatchStream {
 public:
  TaskRows(ReadTask task, const Context& context)
      : task_(std::move(task)),
        source_(make_connector(task_.uri, context, "--source-uri")->open_source(task_.relation)),
        snapshot_(source_->begin(task_.completeness)) {
    if (task_.slices.empty()) task_.slices = {""};
  }

  Batch next() override {
    while (true) {
      if (Batch batch = current_.next()) return batch;
      if (taken_ == task_.slices.size()) {
        if (const auto snapshot = std::exchange(snapshot_, nullptr)) snapshot->end();
        return nullptr;
      }
      task_.query.slice = task_.slices[taken_++];
      current_.set(read_distinct(task_.query, read_columns(task_.routes, task_.written),
                                 std::bind_front(&ReadSnapshot::read, snapshot_.get())));
    }
  }

  void interrupt() override { current_.interrupt(); }

 private:
  ReadTask task_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<ReadSnapshot> snapshot_;
  CurrentStream current_;
  std::size_t taken_ = 0;
};

}  // namespace

std::string ReadTask::text() const { return nlohmann::json(*this).dump(); }
ReadTask ReadTask::parse(const std::string& text) { return nlohmann::json::parse(text); }

std::unique_ptr<BatchStream> ReadTask::open(const Context& context) const {
  return convert(std::make_unique<TaskRows>(*this, context), routes, written);
}

std::vector<ReadTask> by_slices(const ReadTask& whole, ReadSnapshot& snapshot, std::size_t count) {
  const Names slices =
      snapshot.parallel() != nullptr ? snapshot.parallel()->slices(whole.query) : Names{};
  std::vector<ReadTask> tasks(
      std::clamp<std::size_t>(slices.size(), 1, std::max<std::size_t>(count, 1)), whole);
  for (std::size_t i = 0; i < slices.size(); ++i)
    tasks[i * tasks.size() / slices.size()].slices.push_back(slices[i]);
  return tasks;
}

std::string Ticket::text() const { return nlohmann::json(*this).dump(); }
Ticket Ticket::parse(const std::string& text) { return nlohmann::json::parse(text); }
bool Ticket::fits(const LoadLayout& layout) const {
  return nlohmann::json(written) == nlohmann::json(layout.columns);
}

}  // namespace floodmark
