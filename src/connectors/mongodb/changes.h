// Works out what a strategy changes in a collection. The documents read, and those held that they
// can touch, meet in a temporary DuckDB, as bytes.
#pragma once

#include "connectors/mongodb/client/client.h"
#include "data/cells.h"
#include "scratch/scratch_table.h"

namespace floodmark::mongodb {

class Changes {
 public:
  // `columns` are the spec's, as they arrive. All must outlive it.
  Changes(const Client& client, const TableName& target, const LoadSpec& spec,
          const WireSchema& columns);

  // `document` is the row's, without a hidden cursor.
  void add_read(const Document& document, const std::vector<ColumnView>& row_of, std::int64_t row,
                ReadKind read_kind);
  // Fetches the documents held that matter. Without this, the collection counts as empty.
  void add_held();

  // Each call has the `_id` held, if there is one, and the document read, if there is one. Those
  // with no document come first.
  using Visit = std::function<void(const std::optional<Document>& id,
                                   const std::optional<Document>& document)>;
  RowCounts visit(const Visit& visit);

 private:
  void flush_read();
  void add_held(const Document& filter, bool in_scope);
  void fetch_by_value();
  void check_keys();
  std::string identity_of(const Document& document) const;
  std::int64_t each(const std::string& select, const Visit& visit);

  const Client& client_;
  const TableName& target_;
  const LoadSpec& spec_;
  const WireSchema& columns_;
  Names fields_;    // Those that are loaded.
  Names identity_;  // What matches a document read with one held.
  lake::ScratchTable read_;
  BatchBuilder waiting_;
};

// The document as {_id: ...}, or nothing if it has none.
std::optional<Document> id_of(const Document& document);

}  // namespace floodmark::mongodb
