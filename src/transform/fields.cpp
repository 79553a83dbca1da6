#include "transform/fields.h"

#include "data/cell_json.h"
#include "data/cell_text.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

// Returns null if a struct on the way is NULL.
const ColumnView* follow(const ColumnView& column, const StructSteps& steps, std::int64_t row) {
  const ColumnView* view = &column;
  for (const std::size_t position : steps.positions) {
    if (view->is_null(row)) return nullptr;
    view = &view->child(position);
  }
  return view->is_null(row) ? nullptr : view;
}

void append_field(ColumnBuilder& output, const JsonValue& document, const Names& path,
                  bool skips_objects) {
  const JsonValue* value = &document;
  for (std::size_t i = 0; value != nullptr && i < path.size(); ++i) value = value->find(path[i]);
  const bool is_skipped =
      value == nullptr ||
      (skips_objects && value->kind == JsonValue::Kind::kObject && !value->unwrapped());
  is_skipped ? output.append_null() : append_parsed(output, *value);
}

void check_fit(DocumentFields& known, const std::vector<JsonValue>& documents,
               const std::string& column) {
  for (const JsonValue& document : documents) {
    if (known.learn(document))
      fail(ErrorKind::kData, "column \"{}\" has new fields, or values of new types.", column);
  }
}

}  // namespace

StructSteps::StructSteps(const Type& column, const Names& path) {
  const Type* at = &column;
  auto step = path.begin();
  for (; step != path.end() && at->kind == kStruct; ++step) {
    const Column* field = find_column(at->children, *step);
    if (field == nullptr) break;
    positions.push_back(field - at->children.data());
    at = &field->type;
  }
  type = *at;
  rest.assign(step, path.end());
}

std::vector<JsonValue> documents_in(const arrow::ArrayData& values, const StructSteps& steps,
                                    const std::string& column, std::int64_t first_row) {
  const ColumnView input(values);
  std::vector<JsonValue> documents(values.length);
  for (std::int64_t row = 0; row < values.length; ++row) {
    try {
      if (const ColumnView* view = follow(input, steps, row))
        documents[row] = JsonValue::parse(cell_text(*view, steps.type, row));
    } catch (const BadValue& cause) {
      fail_at(column, first_row + row, cause);
    }
  }
  return documents;
}

std::shared_ptr<arrow::ArrayData> FieldTaker::take(const arrow::ArrayData& values,
                                                   const Column& column, const TakenField& field,
                                                   std::int64_t first_row) {
  const StructSteps steps(column.type, field.path);
  const Place place{column.name, steps.positions};
  const bool is_parsed = !steps.rest.empty() || field.skips_objects || field.known;
  if (is_parsed && !documents_.contains(place)) {
    documents_[place] = documents_in(values, steps, column.name, first_row);
    if (field.known)
      check_fit(known_.try_emplace(place, *field.known).first->second, documents_[place],
                column.name);
  }
  const ColumnView input(values);
  const std::vector<JsonValue>* documents = is_parsed ? &documents_[place] : nullptr;
  ColumnBuilder output(field.type);
  for (std::int64_t row = 0; row < values.length; ++row) {
    try {
      if (documents != nullptr) {
        append_field(output, (*documents)[row], steps.rest, field.skips_objects);
      } else {
        const ColumnView* view = follow(input, steps, row);
        view != nullptr ? append_cast(output, *view, steps.type, row) : output.append_null();
      }
    } catch (const BadValue& cause) {
      fail_at(field.name, first_row + row, cause);
    }
  }
  return output.finish();
}

}  // namespace floodmark
