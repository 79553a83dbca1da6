#include "formats/columnar/mapped_file.h"

#include <numeric>

#include "data/cell_text.h"
#include "transform/cast.h"

namespace floodmark::files {
namespace {

using Match = ColumnMapping::Match;

struct TypedArray {
  std::shared_ptr<arrow::ArrayData> values;
  Type type;
};

class MappedFile : public TableFile {
 public:
  MappedFile(Input input, std::shared_ptr<const ColumnMapping> mapping,
             const std::function<Constants(const ParquetFacts&)>& constants)
      : name_(input.name),
        file_(open_parquet(std::move(input))),
        facts_(*file_->parquet()),
        mapping_(std::move(mapping)),
        constants_(constants ? constants(facts_) : Constants{}),
        is_by_id_(mapping_->match != Match::kName &&
                  std::ranges::any_of(facts_.fields,
                                      [](const Field& field) { return field.id.has_value(); })) {
    if (mapping_->match == Match::kId && !is_by_id_)
      fail(ErrorKind::kData, "{} has no field ids, and its table finds columns by them.", name_);
  }

  const Schema& columns() const override { return mapping_->columns; }
  const ParquetFacts* parquet() const override { return &facts_; }

  std::unique_ptr<BatchStream> read(const Schema& wanted) override {
    std::vector<int> groups(facts_.group_rows.size());
    std::iota(groups.begin(), groups.end(), 0);
    return read_groups(wanted, groups);
  }

  std::unique_ptr<BatchStream> read_groups(const Schema& wanted,
                                           const std::vector<int>& groups) override {
    Schema stored;
    std::vector<Route> routes;
    for (const Column& column : wanted) {
      Route& route = routes.emplace_back(
          Route{column,
                static_cast<std::size_t>(find_column(columns(), column.name) - columns().data())});
      const Field& field = mapping_->fields.at(route.in_table);
      if (!constants_.contains(column.name)) route.in_file = find(field, facts_.fields);
      if (!route.in_file) continue;
      route.in_batch = static_cast<int>(stored.size());
      stored.push_back(file_->columns()[*route.in_file]);
      if (!stored.back().type.is_nested()) stored.back().type = column.type;
    }
    // Some column must be read, to count the rows.
    if (stored.empty()) stored.push_back(file_->columns().at(0));
    return map_batches(file_->read_groups(stored, groups),
                       [this, routes, layout = layout_of(typed(wanted))](const Batch& batch) {
                         arrow::ArrayDataVector arrays;
                         for (const Route& route : routes)
                           arrays.push_back(column_from(*batch, route));
                         return arrow::RecordBatch::Make(layout, batch->num_rows(),
                                                         std::move(arrays));
                       });
  }

 private:
  struct Route {
    Column wanted;
    std::size_t in_table = 0;
    std::optional<std::size_t> in_file;
    int in_batch = 0;
  };

  std::optional<std::size_t> find(const Field& field, const Fields& stored) const {
    const auto first = [&stored](const auto& test) -> std::optional<std::size_t> {
      const auto found = std::ranges::find_if(stored, test);
      return found == stored.end() ? std::nullopt
                                   : std::optional<std::size_t>(found - stored.begin());
    };
    if (is_by_id_)
      return first([&field](const Field& each) { return field.id && each.id == field.id; });
    const auto same =
        first([&field](const Field& each) { return contains(field.names, each.names[0]); });
    if (same || mapping_->match != Match::kName || field.names.empty()) return same;
    return first(
        [&field](const Field& each) { return equal_ignoring_case(field.names[0], each.names[0]); });
  }

  std::shared_ptr<arrow::ArrayData> column_from(const arrow::RecordBatch& batch,
                                                const Route& route) const {
    const Column& column = columns()[route.in_table];
    const Field& field = mapping_->fields[route.in_table];
    try {
      if (!route.in_file) {
        const auto constant = constants_.find(column.name);
        return repeated(route.wanted.type,
                        constant != constants_.end() ? constant->second : field.absent,
                        batch.num_rows());
      }
      const Type& stored = file_->columns()[*route.in_file].type;
      if (!stored.is_nested()) return batch.column_data(route.in_batch);
      const auto [values, type] = conformed({batch.column_data(route.in_batch), stored},
                                            facts_.fields[*route.in_file], column, field);
      return cast(values, type, route.wanted, 0);
    } catch (const BadValue& cause) {
      fail(ErrorKind::kData, "{}: {}", name_, bad_value_in(column.name, cause));
    }
  }

  // Gives structs the table's fields, by the table's names. Other types stay, for a cast to widen.
  TypedArray conformed(const TypedArray& read, const Field& stored, const Column& column,
                       const Field& field) const {
    if (field.is_variant && read.type.kind == kStruct)
      return {decode_variants(*read.values, read.type, mapping_->variants, column.name),
              column.type};
    if (!read.type.is_nested() || read.type.kind != column.type.kind) return read;
    const arrow::ArrayDataVector& parts = children_of(*read.values);
    Type type{.kind = read.type.kind};
    arrow::ArrayDataVector children;
    for (std::size_t i = 0; i < column.type.children.size(); ++i) {
      const Column& child = column.type.children[i];
      const auto at = type.kind == kStruct ? find(field.children[i], stored.children) : i;
      TypedArray part =
          at ? conformed({parts[*at], read.type.children[*at].type}, stored.children[*at], child,
                         field.children[i])
             : TypedArray{repeated(child.type, field.children[i].absent, read.values->length),
                          child.type};
      type.children.push_back({child.name, std::move(part.type)});
      children.push_back(std::move(part.values));
    }
    auto values = read.values->Copy();
    values->type = layout_of(type);
    if (type.kind == kMap)
      children = {arrow::ArrayData::Make(values->type->field(0)->type(), parts[0]->length,
                                         {nullptr}, children, 0)};
    values->child_data = std::move(children);
    return {values, type};
  }

  std::string name_;
  std::unique_ptr<TableFile> file_;
  const ParquetFacts& facts_;
  std::shared_ptr<const ColumnMapping> mapping_;
  Constants constants_;
  bool is_by_id_;
};

}  // namespace

std::unique_ptr<TableFile> open_mapped(
    Input input, std::shared_ptr<const ColumnMapping> mapping,
    const std::function<Constants(const ParquetFacts&)>& constants) {
  return std::make_unique<MappedFile>(std::move(input), std::move(mapping), constants);
}

}  // namespace floodmark::files
