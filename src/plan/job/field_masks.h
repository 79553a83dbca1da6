// Gives --mask and --sql-exclude-columns their reach into structs, maps and JSON. What is set for a
// field holds in every column that has its values.
#pragma once

#include "plan/job/paths.h"

namespace floodmark {

// Returns the path that an option's name stands for: its own, or that of the field which has this
// name as a column. Returns nullopt for any other name.
std::optional<Path> field_named(const Selection& selection, const std::string& name);

// An empty mask excludes the field. Refuses a path that no document has, unless it is vouched for.
void mask_field(Selection& selection, const Path& path, const std::optional<Mask>& mask,
                bool is_vouched_for, Source& source, const KnownDocuments& known,
                const Context& context);

}  // namespace floodmark
