// The route of each column from the source to the destination: how it is read, the type that the
// user gave it, its mask, and the type that it is written in.
#pragma once

#include <map>

#include "contract/load.h"
#include "data/bad_rows.h"
#include "transform/fields.h"
#include "transform/mask.h"

namespace floodmark {

struct ColumnRoute {
  Column source;
  std::optional<Type> hint;
  bool strips_nul = false;
  bool unquotes_json = false;  // A JSON string arrives as its text.
  bool is_key = false;         // A NULL in it is a data error.
  std::optional<Mask> mask;  // Applied after the cast to `hint`, and to the field if one is taken.
  bool is_constant = false;  // The column is not read, and has `constant` in every row.
  std::optional<std::string> constant;
  std::optional<TakenField> field;  // Taken after the cast to `hint`.

  // Its name before --schema-naming.
  const std::string& name() const { return field ? field->name : source.name; }
  bool is_masked_whole() const { return mask && mask->fields.empty(); }
  // Returns the type of the values that a mask would get.
  const Type& unmasked_type() const { return field ? field->type : (hint ? *hint : source.type); }

  // Returns the type that the destination is offered.
  Type offered_type() const;
  // Returns how to read the column when it will be written as `written`.
  WireColumn read_as(const WireColumn& written) const;
};

using Routes = std::vector<ColumnRoute>;

bool has_mask(const Routes& routes);

// `types` maps a column's name to a type's. Refuses a name that is not among the columns.
Routes routes_of(const Schema& columns, const std::map<std::string, std::string>& types,
                 std::string_view option);

// Finds the column with exactly this name, else the only one that differs by letter case. Otherwise
// refuses, naming `option`.
std::size_t column_position(const Names& names, const std::string& typed, std::string_view option);

WireSchema read_columns(const Routes& routes, const WireSchema& written,
                        BadRowSink* bad_rows = nullptr);

// Converts the columns of one batch after another.
class Converter {
 public:
  void begin_batch(std::int64_t first_row);
  // `values` are as route.read_as(written) says.
  std::shared_ptr<arrow::ArrayData> convert(std::shared_ptr<arrow::ArrayData> values,
                                            const ColumnRoute& route, const WireColumn& written);

 private:
  FieldTaker fields_;
  std::int64_t first_row_ = 0;
};

// Turns batches of read_columns(routes, written) into batches of `written`, which must pass any
// `check`. A row that fails goes to `bad_rows`, if that is given.
std::unique_ptr<BatchStream> convert(std::unique_ptr<BatchStream> input, Routes routes,
                                     WireSchema written, RowCheck check = {},
                                     BadRowSink* bad_rows = nullptr);

}  // namespace floodmark
