// What a trial read asks of a column's values.
#pragma once

#include "plan/types/trial_read.h"

namespace floodmark {

using ValueTest = decltype(TrialColumn::accepts);

ValueTest are_all_null();
// Each casts exactly.
ValueTest fit_in(const Type& from, const Type& to);
// Each has so few digits that every engine makes the same double of it.
ValueTest fit_in_double(const Type& exact_number);
// Accepts all, and sets the digits and places seen in the type, which must outlive it.
ValueTest count_digits(Type& number);

// These take text, and pass over blanks and placeholders such as NA.

// Each time names a zone if the type has one, and no time does if it has none.
ValueTest match_zone_of(const Type& timestamp);
// None is a code such as 007 or +49, which a number would not keep.
ValueTest are_no_codes();
ValueTest are_numbers_and_no_codes();

}  // namespace floodmark
