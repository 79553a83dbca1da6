#include "connectors/delta/row_rules.h"

#include "connectors/delta/schema.h"
#include "connectors/delta/spark_sql.h"
#include "data/cell_text.h"
#include "scratch/scratch_table.h"

namespace floodmark::delta {
namespace {

// Says why a value would not read back unchanged, or returns "".
std::string_view problem_with(const ColumnView& view, std::int64_t row, const Type& type,
                              bool is_partition) {
  if (is_partition && type.kind == kText)
    return view.bytes(row).empty() ? "is empty, which in a partition Delta Lake takes for NULL"
                                   : "";
  const Instant time{type.kind == kDate ? view.integer(row) * kSecondsPerDay
                                        : view.integer(row) / kMicrosPerSecond};
  return time.has_four_digit_year()
             ? ""
             : "is outside Delta Lake's years 1 to 9999 (--columns can make it text)";
}

bool is_variant(const Type& type) { return type.native.name == "variant"; }

std::shared_ptr<arrow::ArrayData> with_variants_read_back(
    const std::shared_ptr<arrow::ArrayData>& values, const Type& type, const std::string& column) {
  if (is_variant(type)) return files::as_variants_read_back(*values, column);
  if (!has_part(type, is_variant)) return values;
  return with_children(*values, [&](const auto& child, std::size_t i) {
    return with_variants_read_back(child, type.children[i].type, column);
  });
}

class DeltaRules : public lake::RowRules {
 public:
  DeltaRules(const lake::TableFormat& format, const Json& metadata, const lake::Snapshot& table,
             Schema loaded, std::string zone)
      : context_(format.context()),
        title_(format.title()),
        columns_(table.columns),
        partitioned_by_(table.partitioned_by),
        loaded_(std::move(loaded)),
        zone_(std::move(zone)) {
    constexpr std::string_view kConstraint = "delta.constraints.";
    for (const auto& [key, sql] : member(metadata, "configuration").items()) {
      if (key.starts_with(kConstraint))
        add_check("the constraint " + key.substr(kConstraint.size()), sql);
    }
    int position = 0;
    for (const Json& field : fields_of(metadata)) {
      add_column_rules(position++, member(field, "metadata"));
      add_invariants(field);
    }
  }

  Batch as_stored(const Batch& batch) override {
    arrow::ArrayDataVector arrays = batch->column_data();
    for (std::size_t i = 0; i < arrays.size(); ++i)
      arrays[i] = with_variants_read_back(arrays[i], loaded_[i].type, loaded_[i].name);
    return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(arrays));
  }

  Batch complete(const Batch& given) override {
    Batch batch = scratch_ ? evaluated(given) : given;
    for (std::size_t i = 0; i < columns_.size(); ++i)
      check_values(*batch->column_data(static_cast<int>(i)), columns_[i]);
    return batch;
  }

 private:
  struct Check {
    std::string name;
    std::string sql;
  };

  std::string table_sql() const {
    return scratch_.value().connection().dialect().table(scratch_->name());
  }

  // Returns DuckDB's SQL for an expression, and the type of its value.
  std::pair<std::string, std::string> compile(const std::string& name,
                                              const std::string& expression, Use use) {
    if (!scratch_) {
      scratch_.emplace(context_, ErrorKind::kDestination, "rules", columns_);
      scratch_->connection().execute(fmt::format(
          "SET TimeZone = {}; SET ieee_floating_point_ops = false", enclose(zone_, '\'')));
    }
    try {
      const std::string sql = from_spark_sql(expression, columns_, use);
      const auto rows = scratch_->connection().query(
          fmt::format("SELECT typeof(any_value({})) FROM {}", sql, table_sql()));
      return {sql, cell(rows.at(0), 0)};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      const std::string_view cause = error.what();
      refuse("{} has {}, {}, which its writers must keep to, but {}. Load another table.", title_,
             name, excerpt(expression, 200),
             cause.starts_with("floodmark") ? cause
                                            : "floodmark cannot evaluate that on these columns");
    }
  }

  void add_check(const std::string& name, const std::string& expression) {
    checks_.push_back({fmt::format("{} ({})", name, excerpt(expression, 200)),
                       compile(name, expression, Use::kCheck).first});
  }

  void add_invariants(const Json& part) {
    if (const Json& rule = member(member(part, "metadata"), "delta.invariants"); rule.is_string())
      add_check("an invariant",
                Json::parse(rule.get<std::string>()).at("expression").at("expression"));
    for (const Json& field : member(member(part, "type"), "fields")) add_invariants(field);
  }

  void add_generated(int position, const std::string& expression, bool is_loaded) {
    const auto& [name, type] = columns_[position];
    const std::string what = fmt::format("the generated column \"{}\"", name);
    const auto [sql, result] = compile(what, expression, Use::kValue);
    // DuckDB divides decimals as doubles, and may round the last digit in another way.
    if (result == "DOUBLE" && type.kind != kFloat)
      refuse(
          "{} has {}, {}, which floodmark cannot compute exactly as Spark does. Load another "
          "table.",
          title_, what, excerpt(expression, 200));
    const std::string value =
        fmt::format("CAST({} AS {})", sql, scratch_.value().columns()[position].type.native.name);
    if (!is_loaded) computed_[position] = value;
    if (is_loaded)
      checks_.push_back({fmt::format("{} ({})", what, excerpt(expression, 200)),
                         enclose(name, '"') + " IS NOT DISTINCT FROM " + value});
  }

  void add_column_rules(int position, const Json& metadata) {
    const std::string& name = columns_[position].name;
    const bool is_loaded = std::ranges::any_of(
        loaded_, [&name](const Column& each) { return equal_ignoring_case(each.name, name); });
    if (const Json& sql = member(metadata, "delta.generationExpression"); sql.is_string())
      add_generated(position, sql, is_loaded);
    if (const Json& declared = member(metadata, "__CHAR_VARCHAR_TYPE_STRING");
        declared.is_string() && columns_[position].type.kind == kText)
      add_check(fmt::format("the type {}", declared.get<std::string>()),
                fmt::format("coalesce(length({}), 0) <= {}", enclose(name, '`'),
                            type_arguments(declared.get<std::string>()).at(0)));
    if (metadata.contains("delta.identity.start") &&
        !(is_loaded && member(metadata, "delta.identity.allowExplicitInsert") == true))
      refuse(
          "column \"{}\" of {} uses the Delta feature identityColumns, and floodmark cannot "
          "generate its values. "
          "Load them, into a column that is GENERATED BY DEFAULT.",
          name, title_);
    if (metadata.contains("CURRENT_DEFAULT") && !is_loaded)
      refuse(
          "column \"{}\" of {} uses the Delta feature allowColumnDefaults, and floodmark cannot "
          "compute its default. Give it a value with --select.",
          name, title_);
  }

  Batch evaluated(const Batch& batch) const {
    SqlConnection& connection = scratch_.value().connection();
    connection.execute("DELETE FROM " + table_sql());
    OneBatch rows(batch);
    scratch_->add(rows);
    Names values;
    for (int i = 0; i < std::ssize(columns_); ++i)
      values.push_back((computed_.contains(i) ? computed_.at(i) + " AS " : "") +
                       enclose(columns_[i].name, '"'));
    const std::string whole = fmt::format("(SELECT {} FROM {})", join(values), table_sql());
    for (const auto& [name, sql] : checks_) {
      if (!connection
               .query(fmt::format("SELECT 1 FROM {} WHERE ({}) IS NOT TRUE LIMIT 1", whole, sql))
               .empty())
        fail(ErrorKind::kData, "a row breaks {} of {}. Fix the row, or leave it out with --where.",
             name, title_);
    }
    arrow::ArrayDataVector arrays = batch->column_data();
    for (const auto& [position, sql] : computed_) {
      const Column& column = scratch_->columns()[position];
      std::vector<Batch> parts;
      for (const auto read = connection.read(
               fmt::format("SELECT {} FROM {}", enclose(column.name, '"'), whole), typed({column}));
           Batch part = read->next();)
        parts.push_back(std::move(part));
      arrays[position] = unwrap(arrow::ConcatenateRecordBatches(parts))->column_data(0);
    }
    return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(arrays));
  }

  void check_values(const arrow::ArrayData& all, const Column& column) const {
    const bool is_partition = contains(partitioned_by_, column.name);
    for_each_part(all, column.type, [&](const arrow::ArrayData& values, const Type& part) {
      if (!part.is_dated() && !(is_partition && part.kind == kText)) return;
      const ColumnView view(values);
      for (std::int64_t row = 0; row < values.length; ++row) {
        const std::string_view problem =
            view.is_null(row) ? "" : problem_with(view, row, part, is_partition);
        if (!problem.empty())
          fail(ErrorKind::kData, "column \"{}\": '{}' {}.", column.name, cell_text(view, part, row),
               problem);
      }
    });
  }

  Context context_;
  std::string title_;
  Schema columns_;
  Names partitioned_by_;
  Schema loaded_;
  std::string zone_;
  std::optional<lake::ScratchTable> scratch_;  // Only a table with expressions needs one.
  std::vector<Check> checks_;
  std::map<int, std::string>
      computed_;  // Maps the position of a column that is not loaded to its SQL.
};

}  // namespace

std::unique_ptr<lake::RowRules> rules_of(const lake::TableFormat& format, const Json& metadata,
                                         const lake::Snapshot& table, const Schema& loaded,
                                         const std::string& zone) {
  return std::make_unique<DeltaRules>(format, metadata, table, loaded, zone);
}

}  // namespace floodmark::delta
