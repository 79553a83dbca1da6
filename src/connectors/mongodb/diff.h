// Computes the diff of a commit: the inserts, updates and deletes that a load makes in a
// collection. Incoming and existing documents are compared as bytes in a temporary DuckDB.
#pragma once

#include "connectors/mongodb/client/client.h"
#include "data/cells.h"
#include "scratch/scratch_table.h"

namespace floodmark::mongodb {

class Diff {
 public:
  // `columns` are the spec's, as they arrive. The arguments must outlive the Diff.
  Diff(const Client& client, const TableName& target, const LoadSpec& spec,
       const WireSchema& columns);

  // `document` holds the row's stored columns.
  void add_incoming(const Document& document, const std::vector<ColumnView>& row_of,
                    std::int64_t row, ReadKind read_kind);
  // Fetches the existing documents that may change. Without this, the collection counts as empty.
  void add_existing();

  // An insert has no `id`, and a delete has no `document`. Deletes come first.
  using Visit = std::function<void(const std::optional<Document>& id,
                                   const std::optional<Document>& document)>;
  RowCounts visit(const Visit& visit);

 private:
  void flush_incoming();
  void add_existing(const Document& filter, bool in_scope);
  void fetch_by_value();
  void check_keys();
  const std::string& probe_field() const;
  std::int64_t each(const std::string& select, const Visit& visit);

  const Client& client_;
  const TableName& target_;
  const LoadSpec& spec_;
  const WireSchema& columns_;
  Names fields_;
  Names identity_;  // These match an incoming document to an existing one.
  lake::ScratchTable scratch_;
  BatchBuilder batch_;
};

// Returns {_id: ...}, or nothing if the document has no _id.
std::optional<Document> id_of(const Document& document);

}  // namespace floodmark::mongodb
