#include "plan/window/upper_bound.h"

#include "base/failure.h"
#include "data/time_text.h"
#include "data/value_order.h"
#include "read/windows.h"

namespace floodmark {
namespace {

bool is_after(const std::optional<Value>& value, const std::optional<Value>& present) {
  if (!value || !present) return false;
  if (value->kind() != ValueKind::kText) return compare(*value, *present) > 0;
  return Instant::try_parse(value->text()) && value->text() > present->text();
}

// Every source takes a bound in whole seconds.
Value to_the_second(const Value& value) {
  if (value.kind() == ValueKind::kDate || !is_temporal(value.kind())) return value;
  return Value::parse(value.kind(), Instant{Instant::parse(value.text()).seconds}.text(false));
}

class UpperBoundSearch {
 public:
  UpperBoundSearch(const Job& job, Source& source, Checkpoint& checkpoint)
      : job_(job), cursor_(job.cursor.value()), source_(source), checkpoint_(checkpoint) {}

  UpperBound find() {
    UpperBound upper = search(job_.request.row_limit);
    const bool is_alone = source_.info().relation.without_children;
    const bool adds_children = std::exchange(checkpoint_.without_children, is_alone) && !is_alone;
    const bool is_doubted = std::exchange(checkpoint_.doubted, false);
    const bool can_compare = job_.spec.rule.one_row_per_key() || job_.cursor_is_stored();
    if (is_after(checkpoint_.mark, now_) || (adds_children && checkpoint_.mark)) {
      if (!can_compare) refuse_reread();
      return reread();
    }
    if (upper.mark) checkpoint_.unreached = false;

    if (!can_compare || !checkpoint_.mark || checkpoint_.unreached || cursor_.is_log_position)
      return upper;
    const bool went_back = !upper.mark && has_nothing_at_the_mark();
    if (!went_back && !is_doubted) return upper;
    const auto top =
        next_mark(source_, between(job_.selection.query, cursor_, {}, {checkpoint_.mark}), cursor_,
                  checkpoint_.start);
    if (!top) return upper;
    if (!job_.spec.rule.one_row_per_key()) return {.went_back = went_back, .probe = top};
    if (!may_reread_by_key()) return upper;
    checkpoint_.note_former_mark();
    upper = reread();
    upper.went_back = went_back;
    return upper;
  }

 private:
  std::optional<Value> greatest(const Query& query, std::optional<std::int64_t> limit) {
    const Edge from = checkpoint_.mark ? above(checkpoint_.mark) : checkpoint_.start;
    const auto found = next_mark(source_, query, cursor_, from, limit);
    return !checkpoint_.mark && !from.included && found == from.value ? std::nullopt : found;
  }

  UpperBound search(std::optional<std::int64_t> limit) {
    UpperBound upper{greatest(job_.selection.query, limit)};
    // Read the clock after the MAX, so that a row that was just written is not in the future.
    now_ = latest_possible(source_, cursor_.kind);
    if (!is_after(upper.mark, now_)) return upper;
    if (job_.request.reads_overlap()) upper.future_max = upper.mark;
    upper.mark =
        greatest(between(job_.selection.query, cursor_, {}, {to_the_second(now_.value())}), limit);
    return upper;
  }

  // A keyed strategy ignores the row limit, or a key's older row would win until a later commit.
  UpperBound reread() {
    checkpoint_.rewind();
    UpperBound upper =
        search(job_.spec.rule.one_row_per_key() ? std::nullopt : job_.request.row_limit);
    upper.rereads = true;
    return upper;
  }

  // A row that merely no longer passes the filter still confirms the mark. A row more than a day
  // ahead, which no time zone explains, does not.
  bool has_nothing_at_the_mark() {
    Query all = job_.selection.query;
    all.where.clear();
    all.scope.clear();
    if (now_ && !is_counter(cursor_.kind))
      all = between(all, cursor_, {}, {plus(to_the_second(*now_), std::chrono::days(1))});
    return !next_mark(source_, all, cursor_, {checkpoint_.mark});
  }

  // Rereading is unsafe if keys repeat in the source, whose remaining rows may be older than the
  // table's, or if there is no key, since delete+insert would delete what the source has purged. A
  // time cursor can do without it, since new times are above the mark anyway.
  bool may_reread_by_key() const {
    const bool keeps_versions =
        !job_.repeatable_key.empty() && !contains(job_.repeatable_key, cursor_.expression);
    if (!is_counter(cursor_.kind)) return !keeps_versions && !job_.selection.key.empty();
    if (keeps_versions && source_.info().full_scan != Wholeness::kAlways) {
      refuse(
          "the source's greatest {} is below the mark, {}. If it has started over, say where to go "
          "on with floodmark state set. If it only holds older rows, they are not loaded over "
          "newer ones.",
          cursor_.expression, checkpoint_.mark.value().text());
    }
    return true;
  }

  [[noreturn]] void refuse_reread() const {
    refuse(
        "the mark, {}, would hide rows, and append cannot tell which it has loaded without the "
        "cursor among its columns. Say where to go on with floodmark state set, or reload with "
        "--full-refresh.",
        checkpoint_.mark.value().text());
  }

  const Job& job_;
  const Cursor& cursor_;
  Source& source_;
  Checkpoint& checkpoint_;
  std::optional<Value> now_;
};

}  // namespace

UpperBound find_upper_bound(const Job& job, Source& source, Checkpoint& checkpoint) {
  return UpperBoundSearch(job, source, checkpoint).find();
}

}  // namespace floodmark
