#pragma once

#include <compare>
#include <optional>
#include <string_view>

#include "data/time_text.h"
#include "floodmark/value.h"

namespace floodmark {

bool is_numeric(ValueKind kind);
bool is_temporal(ValueKind kind);

// Compares values of one kind. Text is unordered unless equal: only the source knows its collation.
std::partial_ordering compare(const Value& a, const Value& b);

// Refuses a step that is zero, negative, or of no use for this kind. `what` names it.
void check_step(const Step& step, ValueKind kind, std::string_view what);

// These return nullopt if the result is beyond the kind's range.
std::optional<Value> plus(const Value& value, const Step& step);
std::optional<Value> minus(const Value& value, const Step& step);

// Parses a value that the user typed for `option`, and refuses one of another kind.
Value parse_option(std::string_view option, ValueKind kind, std::string_view text);

// Whether this kind carries no time. After a restore, its values may be reused for other rows.
bool is_counter(ValueKind kind);
// Returns the greatest value that could exist at this time. The kind must not be a counter.
Value latest_value_at(const Instant& time, ValueKind kind);

}  // namespace floodmark
