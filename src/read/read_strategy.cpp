#include "floodmark/read_strategy.h"

#include "base/failure.h"
#include "data/value_order.h"
#include "floodmark/db_reader.h"
#include "read/reading.h"
#include "read/windows.h"

namespace floodmark {
namespace {

std::optional<Value> value_of(const std::optional<Hwm>& mark) {
  return mark ? mark->value : std::nullopt;
}

std::optional<Value> as_kind(const std::optional<Value>& value, ValueKind kind,
                             std::string_view what) {
  return value ? std::optional(parse_option(what, kind, value->text())) : std::nullopt;
}

}  // namespace

void ReadStrategy::adopt(const Reading& reading) {
  if (!reading.hwm)
    refuse("this strategy needs a reader with an hwm. Set one, or use SnapshotStrategy.");
  const Hwm& hwm = *reading.hwm;
  if (mark_ && std::tie(mark_->name, mark_->entity, mark_->expression) !=
                   std::tie(hwm.name, hwm.entity, hwm.expression)) {
    refuse(
        "one strategy cannot serve two marks: {} ({} of {}) and {} ({} of {}). Give each reader "
        "its own strategy.",
        mark_->name, mark_->expression, mark_->entity, hwm.name, hwm.expression, hwm.entity);
  }
  if (!mark_) mark_ = hwm;
}

void ReadStrategy::load_state(HwmStore& store, Reading& reading) {
  Hwm& mark = mark_.value();
  stored_ = store.get(mark.name);
  const auto stored_kind =
      value_of(stored_) ? stored_->value->kind() : (stored_ ? stored_->kind : std::nullopt);
  if (stored_kind && reading.cursor.guessed) reading.cursor.kind = *stored_kind;
  mark.kind = reading.cursor.kind;
  if (!stored_) return;
  if (stored_kind && stored_kind != mark.kind) {
    refuse(
        "the stored mark {} is of type {}, but {} is of type {}. Use another name, or save a mark "
        "of the new type.",
        mark.name, to_string(*stored_kind), mark.expression, to_string(reading.cursor.kind));
  }
  const auto check_same = [&](std::string_view what, const std::string& before,
                              const std::string& now) {
    if (!stored_->value || before.empty() || before == now) return;
    refuse(
        "the mark {} was saved for the {} {}, and is now used for {}, so rows could be skipped. "
        "Use another name, or save the mark again with the new {}.",
        mark.name, what, before, now, what);
  };
  check_same("entity", stored_->entity, mark.entity);
  check_same("expression", stored_->expression, mark.expression);
}

void ReadStrategy::save(HwmStore& store) {
  if (finished_.empty() ||
      !std::ranges::all_of(finished_, [](const auto& entry) { return entry.second->load(); })) {
    refuse(
        "the mark {} was not saved, because the rows of {} were not read to their end, "
        "or failed to be written.",
        mark_.value().name, to_string(window_));
  }
  Hwm mark = mark_.value();
  mark.value = window_.stop.value;
  if (mark.value && mark != stored_) {
    store.save(mark, value_of(stored_));
    stored_ = mark;
  }
}

void SnapshotStrategy::narrow(Reading& reading, Intent /*intent*/) {
  if (reading.hwm)
    refuse("a snapshot would ignore the mark {}. Pass another strategy, or drop the reader's hwm.",
           reading.hwm->name);
}

void IncrementalStrategy::narrow(Reading& reading, Intent intent) {
  adopt(reading);
  if (!fixed_) {
    load_state(store_, reading);
    if (offset_ && !reading.cursor.guessed) check_step(*offset_, reading.cursor.kind, "the offset");
    const std::optional<Value> mark = value_of(stored_);
    const Edge start = above(mark && offset_ ? minus(*mark, *offset_) : mark);
    if (intent == Intent::kPeek) {
      reading.query = between(reading.query, reading.cursor, start, {});
      return;
    }
    const auto max = next_mark(*reading.source, reading.query, reading.cursor, above(mark));
    const std::optional<Value>& stop = max ? max : mark;
    if (stop) check_not_in_future(*stop, reading.cursor.expression);
    window_ = {reading.cursor.expression, start, {stop}};
    finished_.clear();
    fixed_ = true;
  }
  reading.cursor.kind = mark_.value().kind.value();
  reading.query.ranges.push_back(
      {reading.cursor, window_.stop.value ? std::optional(window_) : std::nullopt});
}

void IncrementalStrategy::commit() {
  if (fixed_) save(store_);
  fixed_ = false;
}

BatchStrategy::Batches BatchStrategy::batches(const DBReader& reader) {
  Batches range(*this, reader.keep_session());
  Reading reading = reader.open();
  stop_.reset();
  finished_.clear();
  adopt(reading);
  if (store_ != nullptr) load_state(*store_, reading);
  const Cursor& cursor = reading.cursor;
  if (cursor.guessed && cursor.kind == ValueKind::kText) return range;  // No row has a cursor.
  check_step(options_.step, cursor.kind, "the step");
  Edge start{as_kind(options_.start, cursor.kind, "start")};
  std::optional<Value> stop = as_kind(options_.stop, cursor.kind, "stop");
  if (start.value && stop && compare(*start.value, *stop) > 0)
    refuse("start, {}, is after stop, {}.", start.value->text(), stop->text());
  if (const auto mark = value_of(stored_)) {
    check_not_in_future(*mark, cursor.expression);
    start = above(mark);
  }
  // A mark must never pass the data, so an incremental read ends there, whatever stop was given.
  if (store_ != nullptr || !start.value || !stop) {
    const auto bounds =
        reading.source->bounds(between(reading.query, cursor, start, {stop}), cursor);
    if (!bounds) return range;
    if (!start.value) start.value = bounds->min;
    if (store_ != nullptr || !stop) stop = bounds->max;
  }
  if (store_ != nullptr) check_not_in_future(*stop, cursor.expression);
  window_ = {cursor.expression, start, {step_end(*start.value, options_.step, *stop)}};
  stop_ = stop;
  return range;
}

void BatchStrategy::narrow(Reading& reading, Intent /*intent*/) {
  adopt(reading);
  if (!stop_)
    refuse(
        "a batch strategy has no window outside its loop. Read inside `for (auto& window : "
        "strategy.batches(reader))`.");
  reading.cursor.kind = stop_->kind();
  reading.query.ranges.push_back({reading.cursor, window_});
}

void BatchStrategy::advance() {
  const Value reached = window_.stop.value.value();
  if (store_ != nullptr && value_of(stored_) != reached) {
    refuse("the batch {} was not committed. Call commit() after each batch, or leave the loop.",
           to_string(window_));
  }
  finished_.clear();
  if (reached == stop_) return stop_.reset();
  window_.start = above(reached);
  window_.stop = {step_end(reached, options_.step, stop_.value())};
}

void IncrementalBatchStrategy::commit() {
  if (stop_) save(*store_);
}

}  // namespace floodmark
