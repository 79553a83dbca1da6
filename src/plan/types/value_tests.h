#pragma once

#include "plan/job/trial_read.h"

namespace floodmark {

ValueTest are_all_null();
// Accepts values that cast exactly.
ValueTest fit_in(const Type& from, const Type& to);
// Accepts numbers with so few digits that every engine converts them to the same double.
ValueTest fit_in_double(const Type& exact_number);
// Accepts everything, and records the digits and places seen in `number`, which must outlive it.
ValueTest count_digits(Type& number);

// The tests below take text, and skip blanks and placeholders such as NA.

// Accepts times that have a zone if the type has one, and otherwise times that have none.
ValueTest match_zone_of(const Type& timestamp);
// Fails unless each element of a list's text, as in [1, 2] or {1,2}, is exactly of this type.
ValueTest require_elements_to_fit(const Column& element);
// Rejects codes such as 007 or +49, which a number would not preserve.
ValueTest are_no_codes();
ValueTest are_numbers_and_no_codes();

}  // namespace floodmark
