// The query, columns and key that a Transfer selects from one source.
#pragma once

#include "base/failure.h"
#include "contract/destination.h"
#include "contract/source.h"
#include "floodmark/request.h"
#include "plan/job/findings.h"
#include "state/run_log.h"
#include "transform/conversion.h"

namespace floodmark {

// `routes`, `offered` and `origins` have one entry for each column of the query's result.
// `offered`, `key` and `unmasked` use the destination's names.
struct Selection {
  Query query;
  Routes routes;
  Schema offered;
  Names origins;  // Each column's source column, or "" for an expression.
  Names key;
  bool key_is_declared = false;
  Scope dest_scope;
  Names excluded;  // The source columns that are left out by name.
  Names unmasked;  // The columns given the mask none.
  Names renamed;   // The new names that --rename gives.
  // The masks that are given by path, as in RunLog. One that is lifted has the signature "none".
  std::map<std::string, std::string> field_masks;
  Names unseen_fields;  // These three are as in RunLog.
  std::map<std::string, std::string> field_forms;
  std::map<std::string, std::string> documents;
  Names flattened;  // The source's columns, or paths from them, whose fields all get columns.

  // Returns the source column, or the path from it, that a column holds; or "" for an expression.
  std::string source_path(std::size_t column) const;

  // The source's columns that are loaded with no mask.
  Names shown() const;
  // Whether a field with this path from a source column would be loaded, if a row had it.
  bool reaches(const std::string& path) const;
  // Formats a row's key, as in id=5. Returns "" if a part of it is masked or missing.
  std::string key_in(const BadRow::Cells& cells) const;
  // Finds the result column that is exactly this source column or expression.
  std::optional<std::size_t> position_of(const std::string& item,
                                         const Schema& source_columns) const;
};

// What is known of the source's documents, so that they need not be read ahead of the load.
struct KnownDocuments {
  RunLog log;
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();
};

// Refuses an unknown column, and names that collide in the destination.
Selection select_columns(const Transfer& transfer, Source& source, const NameRules& rules,
                         const Context& context, const KnownDocuments& known = {});

}  // namespace floodmark
