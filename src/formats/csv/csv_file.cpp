// A CSV file is read twice: once for its types, and once for its rows.
#include "formats/csv/csv_cells.h"
#include "formats/in_order.h"
#include "formats/inference.h"

namespace floodmark::files {
namespace {

// Totals may have a few more lines below them.
constexpr std::size_t kLastRowsKept = 4;

struct LastRow {
  Names cells;
  Totals totals = Totals::kNo;
  int row = 0;            // This counts within its block.
  std::int64_t line = 0;  // This takes a parse, so only a possible footer has it.
};

struct Footer {
  std::int64_t rows;
  std::int64_t line;
  bool is_sure;  // If false, the rows could as well be data.
};

struct Survey {
  std::vector<Evidence> columns;
  std::vector<Evidence> quoted;  // If quotes mean text, this covers only the quoted cells.
  std::int64_t rows = 0;
  std::int64_t empty_rows = 0;
  std::int64_t repeated_headers = 0;
  std::int64_t first_cells = 0;  // Counts the first column's non-empty cells.
  std::vector<LastRow> last_rows;

  void merge(Survey later) {
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].merge(later.columns[i]);
    for (std::size_t i = 0; i < quoted.size(); ++i) quoted[i].merge(later.quoted[i]);
    rows += later.rows;
    empty_rows += later.empty_rows;
    repeated_headers += later.repeated_headers;
    first_cells += later.first_cells;
    std::ranges::move(later.last_rows, std::back_inserter(last_rows));
    while (last_rows.size() > kLastRowsKept) last_rows.erase(last_rows.begin());
  }
};

class CsvFile : public TableFile {
 public:
  CsvFile(Input input, Format format, ReadOptions options)
      : input_(std::move(input)), options_(std::move(options)) {
    CsvBlocks blocks(input_, options_);
    layout_ = find_layout(input_, blocks.sample(), format, options_);
    blocks.begin(layout_.data_start, layout_.delimiter);
    if (layout_.names.empty()) {
      while (const auto block = blocks.next()) {
        if (block->text.find_first_not_of(std::string(" \t\r\n\"") + layout_.delimiter) !=
            std::string::npos)
          input_.fail_at(block->first_line,
                         "no header can be found from here on. Give the option skip_rows.");
      }
      return;
    }
    survey_ = empty_survey();
    InOrder<TextBlock, Survey> surveys(
        width_alone(), [&blocks] { return blocks.next(); },
        [this](const TextBlock& block) { return survey(block); });
    while (auto block = surveys.next()) survey_.merge(*std::move(block));
    if (footer()) return;
    warn_of_skipped_rows();
    name_columns();
    infer_types(decimal_marks({}));
  }

  // Finds last rows that look like totals or notes. Such a file cannot be read as it is.
  std::optional<Footer> footer() const {
    const std::vector<LastRow>& last = survey_.last_rows;
    if (options_.skip_footer || survey_.rows < 2) return std::nullopt;
    const auto totals = std::ranges::find(last, Totals::kSurely, &LastRow::totals);
    // A row with a date or a second word below them shows that the table goes on.
    const auto may_be_footer = [](const LastRow& row) { return looks_like_a_footer(row.cells); };
    const auto has_one_cell = [](const LastRow& row) {
      return std::all_of(row.cells.begin() + 1, row.cells.end(), std::mem_fn(&std::string::empty));
    };
    if (totals != last.end() && last.end() - totals < survey_.rows &&
        std::all_of(totals + 1, last.end(), may_be_footer))
      return Footer{last.end() - totals, totals->line,
                    std::all_of(totals + 1, last.end(), has_one_cell)};
    const LastRow& row = last.back();
    const bool is_outlier = survey_.columns[0].only_outlier_line() == row.line;
    const bool lacks_label = survey_.rows > 2 && survey_.first_cells == survey_.rows - 1 &&
                             row.cells[0].empty() && !options_.keeps_empty_rows &&
                             layout_.names.size() > 1;
    if (row.totals == Totals::kNo && !((is_outlier || lacks_label) && may_be_footer(row)))
      return std::nullopt;
    return Footer{1, row.line, is_outlier};
  }

  const Schema& columns() const override { return columns_; }

  std::unique_ptr<BatchStream> read(const Schema& wanted) override {
    return rows_of(wanted, false);
  }
  std::unique_ptr<FlawedStream> read_flawed(const Schema& wanted) override {
    return rows_of(wanted, true);
  }

  std::unique_ptr<FlawedStream> rows_of(const Schema& wanted, bool takes_flaws) const {
    for (const auto& [name, type] : wanted) {
      const Field& field = fields_.at(name);
      if (!field.quoted.doubt.empty() && type.kind != kText && type.kind != kEnum)
        fail(ErrorKind::kData, "{}, column \"{}\", {}.", input_.name, name, field.quoted.doubt);
      if (!field.bare.remark.empty() && type.inferred && type.kind == field.bare.type.kind)
        input_.context.warn(
            fmt::format("{}, column \"{}\", {}.", input_.name, name, field.bare.remark));
    }
    return std::make_unique<Rows>(*this, wanted, takes_flaws);
  }

  std::string why_text(const std::string& column) const override {
    const auto field = fields_.find(column);
    const bool is_text = field != fields_.end() && field->second.bare.type.kind == kText;
    return is_text ? field->second.bare.remark : "";
  }

  DecimalMarks decimal_marks(const Names& text_columns) const final {
    const auto& evidence = options_.quotes_mean_text ? survey_.quoted : survey_.columns;
    DecimalMarks marks;
    for (const Column& column : columns_) {
      if (!contains(text_columns, column.name))
        marks.merge(evidence[fields_.at(column.name).index].decimal_marks(input_.name));
    }
    return marks;
  }
  void use_decimal_marks(const DecimalMarks& marks) override { infer_types(marks); }

 private:
  // The two parsers differ only if quotes mean text.
  struct Field {
    std::size_t index;
    CellParser bare;
    CellParser quoted;
  };

  class Rows : public FlawedStream {
   public:
    Rows(const CsvFile& file, const Schema& wanted, bool takes_flaws)
        : blocks_(file.input_, file.options_),
          batches_(
              width_beside_writer(), [this] { return blocks_.next(); },
              [&file, wanted, takes_flaws](const TextBlock& block) {
                return file.convert(block, wanted, takes_flaws);
              }) {
      blocks_.begin(file.layout_.data_start, file.layout_.delimiter);
    }

    Batch next() override { return keep_flaws(batches_.next()); }

   private:
    CsvBlocks blocks_;
    InOrder<TextBlock, FlawedBatch> batches_;
  };

  Survey empty_survey() const {
    const std::size_t width = layout_.names.size();
    return {.columns = std::vector<Evidence>(width),
            .quoted = std::vector<Evidence>(options_.quotes_mean_text ? width : 0)};
  }

  Survey survey(const TextBlock& block) const {
    const CsvCells cells(input_, options_, layout_, block);
    Survey survey = empty_survey();
    survey.rows = cells.rows();
    survey.empty_rows = cells.empty_rows();
    survey.repeated_headers = cells.repeated_headers();
    const std::vector<int> last = cells.last_rows(kLastRowsKept);
    for (const int row : last) survey.last_rows.push_back({.row = row});
    const int first_kept = last.empty() ? INT_MAX : last[0];
    for (std::size_t i = 0; i < survey.columns.size(); ++i) {
      Evidence& evidence = survey.columns[i];
      std::size_t kept = 0;
      cells.each(i, [&](int row, std::optional<std::string_view> text, bool quoted) {
        if (row >= first_kept)
          survey.last_rows[kept++].cells.emplace_back(utf8_prefix(text.value_or(""), 200));
        if (!text || text->empty()) return;
        if (i == 0) ++survey.first_cells;
        const auto line = [&] { return cells.line_of(row); };
        if (i >= layout_.named)
          input_.fail_at(line(),
                         fmt::format("the row has {} fields, and the header has {}. Fix it.", i + 1,
                                     layout_.named));
        const bool is_text = quoted && options_.quotes_mean_text;
        evidence.add(*text, line, is_text);
        if (is_text) survey.quoted[i].add(*text, line);
      });
    }
    for (LastRow& each : survey.last_rows) {
      each.totals = judge_totals(each.cells);
      if (each.totals != Totals::kNo ||
          (each.row == last.back() && looks_like_a_footer(each.cells)))
        each.line = cells.line_of(each.row);
    }
    return survey;
  }

  void warn_of_skipped_rows() const {
    if (survey_.empty_rows > 0)
      input_.context.warn(
          fmt::format("{}: {} rows with no value at all are left out. The option empty_rows=keep "
                      "loads them as NULLs.",
                      input_.name, survey_.empty_rows));
    if (survey_.repeated_headers > 0)
      input_.context.warn(fmt::format("{}: {} rows that repeat the header are left out.",
                                      input_.name, survey_.repeated_headers));
  }

  void name_columns() {
    Names names;
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < layout_.names.size(); ++i) {
      const std::string& name = layout_.names[i];
      if (name.empty() && survey_.columns[i].is_empty() && layout_.header_line > 0) continue;
      names.push_back(name.empty() ? fmt::format("column{}", i + 1) : name);
      indexes.push_back(i);
    }
    for (const std::string& name : numbered_repeats(std::move(names))) {
      fields_[name].index = indexes[columns_.size()];
      columns_.push_back({name, {}});
    }
  }

  // Returns the decimal mark that the delimiter suggests, or 0. A file of one column has no real
  // delimiter, so it may have decimal commas.
  char suggested_mark(const DecimalMarks& marks) const {
    if (layout_.delimiter != ',') return layout_.delimiter == ';' ? ',' : '\0';
    return layout_.names.size() > 1 || marks.comma.empty() ? '.' : '\0';
  }

  void infer_types(const DecimalMarks& marks) {
    for (auto& [name, type] : columns_) {
      Field& field = fields_.at(name);
      const Evidence& evidence = survey_.columns[field.index];
      if (options_.quotes_mean_text) {
        field.bare = evidence.infer({.decimal = '.'}, {}, '.');
        field.quoted = survey_.quoted[field.index].infer(options_, marks, 0);
        note_text_cells(field);
      } else {
        field.bare = field.quoted = evidence.infer(options_, marks, suggested_mark(marks));
        note_lists(field.bare);
      }
      type = field.bare.type;
    }
  }

  static void note_text_cells(Field& field) {
    if (!field.bare.remark.empty()) return;
    const TypeKind seen = field.quoted.type.kind;
    field.bare.remark = seen == kText || seen == kUntyped
                            ? field.quoted.remark
                            : fmt::format("is text, as its cells are. --columns can make it {}",
                                          to_string(field.quoted.type));
  }

  // Between commas, "1,5" and "101,102" could be lists.
  void note_lists(CellParser& parser) const {
    const bool has_commas = parser.point == ',' || (parser.point == '.' && parser.type.scale == 0);
    if (options_.decimal || layout_.delimiter != ',' || !parser.type.is_number() || !has_commas)
      return;
    parser.remark =
        fmt::format("is read as numbers with {}. If it holds lists, keep it as text with --columns",
                    parser.point == ',' ? "decimal commas" : "separators of thousands");
  }

  FlawedBatch convert(const TextBlock& block, const Schema& wanted, bool takes_flaws) const {
    Flaws flaws;
    const CsvCells cells(input_, options_, layout_, block);
    arrow::ArrayDataVector arrays;
    for (const Column& column : wanted) {
      const Field& field = fields_.at(column.name);
      ColumnBuilder values(column.type);
      cells.each(field.index, [&](int row, std::optional<std::string_view> text, bool quoted) {
        if (!text) return values.append_null();
        try {
          (quoted ? field.quoted : field.bare).append(values, *text);
        } catch (const BadValue& cause) {
          if (!takes_flaws)
            input_.fail_at(cells.line_of(row),
                           bad_value_in(column.name, cause) +
                               (is_placeholder(trim(*text)) ? " " + null_advice(*text) : ""));
          flaws.emplace_back(column.name, row, cause.in_cell(*text));
          values.truncate(static_cast<std::size_t>(row));
          values.append_null();
        }
      });
      arrays.push_back(values.finish());
    }
    return {arrow::RecordBatch::Make(layout_of(typed(wanted)), cells.rows(), std::move(arrays)),
            std::move(flaws)};
  }

  Input input_;
  ReadOptions options_;
  CsvLayout layout_;
  Survey survey_;
  Schema columns_;
  std::map<std::string, Field> fields_;
};

}  // namespace

std::unique_ptr<TableFile> open_csv(Input input, Format format, const ReadOptions& options) {
  auto file = std::make_unique<CsvFile>(input, format, options);
  const auto footer = file->footer();
  if (!footer) return file;
  if (!options.skips_totals || !footer->is_sure)
    input.fail_at(
        footer->line,
        fmt::format(
            "from here on, the rows look like totals or a note. Leave them out with the "
            "option skip_footer={}, or load them with skip_footer=0.",
            footer->is_sure ? "auto" : fmt::format("{}, which shortens every file", footer->rows)));
  input.context.warn(fmt::format("{}: the rows from line {} on are left out, as totals or a note.",
                                 input.name, footer->line));
  ReadOptions shorter = options;
  shorter.skip_footer = footer->rows;
  return std::make_unique<CsvFile>(std::move(input), format, shorter);
}

}  // namespace floodmark::files
