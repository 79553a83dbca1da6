#include "connectors/mongodb/capture/document_cells.h"

#include "base/failure.h"
#include "connectors/mongodb/client/bson_reading.h"
#include "data/sparse_batch.h"

namespace floodmark::mongodb {
namespace {

class ElementCells : public CellDecoder {
 public:
  explicit ElementCells(const WireSchema& columns) : columns_(columns), batch_(columns) {}

  void add(LogRow cells) override {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (cells[i].state != LogCell::State::kValue) continue;
      try {
        append_value(batch_.column(i), columns_[i], field_of(cells[i].bytes));
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  bool full() const override { return batch_.full(); }
  Batch finish() override { return batch_.finish(); }

 private:
  // The library reads a field only inside a document.
  bson_iter_t field_of(std::string_view element) {
    const auto size = static_cast<std::uint32_t>(sizeof(std::uint32_t) + element.size() + 1);
    document_.assign(reinterpret_cast<const char*>(&size), sizeof size).append(element) += '\0';
    bson_iter_t field;
    if (!bson_iter_init_from_data(&field, reinterpret_cast<const std::uint8_t*>(document_.data()),
                                  size) ||
        !bson_iter_next(&field))
      throw BadValue("it is not valid BSON");
    return field;
  }

  WireSchema columns_;
  SparseBatchBuilder batch_;
  std::string document_;
};

}  // namespace

DocumentCells::DocumentCells(const FollowedTable& table,
                             std::shared_ptr<records::InferredSchemas> schemas,
                             std::shared_ptr<Discoveries> discoveries)
    : relation_(table.relation),
      schemas_(std::move(schemas)),
      discoveries_(std::move(discoveries)),
      takes_new_fields_(relation_.listed.empty() || contains(relation_.listed, "*")),
      types_(records::FieldTypes::parse(
          table.source_state.empty()
              ? "{}"
              : table.source_state.substr(0, table.source_state.find('\n')))),
      stored_fields_(types_.size()),
      cells_(table.columns.size()) {
  relation_.table = table.name;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const std::size_t position = position_of(table.columns[column]);
    columns_[position] = column;
  }
}

std::size_t DocumentCells::position_of(std::string_view name) {
  const std::size_t position = types_.position(name, next_);
  next_ = position + 1;
  if (position >= columns_.size()) columns_.resize(types_.size());
  return position;
}

void DocumentCells::start(LogCell::State absent) {
  std::ranges::fill(cells_, LogCell{absent});
  next_ = 0;
}

// A field or a type that the table lacks makes the run plan it anew, and read these changes again.
void DocumentCells::learn(std::size_t position, records::Shape shape) {
  const std::string& name = types_.name(position);
  const bool is_loaded = columns_[position].has_value();
  const TypeKind was = types_.type(position).kind;
  if (!types_.add(position, shape) || (is_loaded && relation_.types.contains(name))) return;
  const bool becomes_json = is_loaded && types_.type(position).kind == kJson;
  // A comparison then refuses the mixture, unless it has been put right since.
  if (becomes_json && was != kUntyped)
    throw BadValue(
        fmt::format("its field \"{}\" has another kind of value than before", excerpt(name, 60)));
  records::FieldTypes one;
  one.add(one.position(name, 0), shape);
  schemas_->add(relation_, one);
  discoveries_->add(relation_.table, {name, shape, position >= stored_fields_,
                                      becomes_json && position < stored_fields_});
}

void DocumentCells::set(const bson_iter_t& field) {
  const std::size_t position = position_of(name_of(field));
  const std::optional<std::size_t> column = columns_[position];
  const records::Shape shape = shape_of(field);
  if ((column || takes_new_fields_) && !types_.has(position, shape)) learn(position, shape);
  if (!column) return;
  if (cells_[*column].state == LogCell::State::kValue) throw BadValue("it has a field twice");
  cells_[*column] = {LogCell::State::kValue, element_of(field)};
}

LogRow DocumentCells::of_document(std::string_view document) {
  start(LogCell::State::kNull);
  for_each_field(document, [this](const bson_iter_t& field) { set(field); });
  return cells_;
}

LogRow DocumentCells::of_key(std::string_view key) {
  start(LogCell::State::kUnsent);
  set(find_field(key, "_id").value());
  return cells_;
}

LogRow DocumentCells::of_update(std::string_view key, std::string_view update) {
  of_key(key);
  for_each_field(nested_in(find_field(update, "updatedFields")), [this](const bson_iter_t& field) {
    if (!contains(name_of(field), ".")) set(field);
  });
  for_each_field(nested_in(find_field(update, "removedFields")), [this](const bson_iter_t& name) {
    if (contains(plain_text(name), ".")) return;
    const std::size_t position = position_of(plain_text(name));
    if (const auto column = columns_[position]) cells_[*column] = {};
  });
  return cells_;
}

std::unique_ptr<CellDecoder> make_cell_decoder(const WireSchema& columns) {
  return std::make_unique<ElementCells>(columns);
}

}  // namespace floodmark::mongodb
