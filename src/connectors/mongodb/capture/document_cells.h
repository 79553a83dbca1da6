// Turns documents into the cells of a log, and those into batches.
#pragma once

#include "connectors/mongodb/capture/change_cursor.h"
#include "connectors/mongodb/capture/discoveries.h"
#include "contract/change_log.h"
#include "records/inferred_fields.h"

namespace floodmark::mongodb {

class DocumentCells {
 public:
  DocumentCells(const FollowedTable& table, std::shared_ptr<records::InferredSchemas> schemas,
                std::shared_ptr<Discoveries> discoveries);

  // Each result is valid until the next call, and while its arguments are. They throw BadValue.
  LogRow of_document(std::string_view document);
  LogRow of_key(std::string_view key);
  // The row has only the fields that the update has set or removed as a whole.
  LogRow of_update(std::string_view key, std::string_view update);

 private:
  void start(LogCell::State absent);
  void learn(std::size_t position, records::Shape shape);
  void set(const bson_iter_t& field);
  std::size_t position_of(std::string_view name);

  Relation relation_;
  std::shared_ptr<records::InferredSchemas> schemas_;
  std::shared_ptr<Discoveries> discoveries_;
  bool takes_new_fields_;
  records::FieldTypes types_;
  std::size_t stored_fields_;
  std::vector<std::optional<std::size_t>> columns_;  // By field.
  std::vector<LogCell> cells_;
  std::size_t next_ = 0;
};

std::unique_ptr<CellDecoder> make_cell_decoder(const WireSchema& columns);

}  // namespace floodmark::mongodb
