// Writes a workbook of one sheet. Each cell holds its own text, so no row has to stay in memory.
#include "data/cell_text.h"
#include "formats/row_writer.h"
#include "formats/xlsx/xlsx_values.h"
#include "formats/xlsx/zip_writer.h"

namespace floodmark::files {
namespace {

constexpr std::size_t kCellCharacters = 32'767;

constexpr std::string_view kXmlStart = R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)";
constexpr std::string_view kSchemas = "http://schemas.openxmlformats.org";

std::string content_types_xml() {
  return fmt::format(
      R"(<Types xmlns="{0}/package/2006/content-types">)"
      R"(<Default Extension="rels" ContentType="{1}-package.relationships+xml"/>)"
      R"(<Default Extension="xml" ContentType="application/xml"/>)"
      R"(<Override PartName="/xl/workbook.xml" ContentType="{1}-{2}.sheet.main+xml"/>)"
      R"(<Override PartName="/xl/styles.xml" ContentType="{1}-{2}.styles+xml"/>)"
      R"(<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{1}-{2}.worksheet+xml"/>)"
      R"(<Override PartName="/xl/sharedStrings.xml" ContentType="{1}-{2}.sharedStrings+xml"/>)"
      "</Types>",
      kSchemas, "application/vnd.openxmlformats", "officedocument.spreadsheetml");
}

// A part's kind also serves as its id.
std::string relationships_xml(const std::map<std::string_view, std::string_view>& parts) {
  std::string xml =
      fmt::format(R"(<Relationships xmlns="{}/package/2006/relationships">)", kSchemas);
  for (const auto& [kind, path] : parts)
    xml += fmt::format(
        R"(<Relationship Id="{1}" Type="{0}/officeDocument/2006/relationships/{1}" Target="{2}"/>)",
        kSchemas, kind, path);
  return xml + "</Relationships>";
}

std::string workbook_xml() {
  return fmt::format(R"(<workbook xmlns="{0}/spreadsheetml/2006/main" )"
                     R"(xmlns:r="{0}/officeDocument/2006/relationships">)"
                     R"(<sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets>)"
                     "</workbook>",
                     kSchemas);
}

std::string styles_xml() {
  constexpr std::size_t kLastBuiltInFormat = 163;
  const Names formats = xlsx_number_formats();
  std::string codes;
  std::string styles;
  for (std::size_t i = 1; i < formats.size(); ++i) {
    const std::size_t id = kLastBuiltInFormat + i;
    codes += fmt::format(R"(<numFmt numFmtId="{}" formatCode="{}"/>)", id, formats[i]);
    styles += fmt::format(R"(<xf numFmtId="{}" xfId="0" applyNumberFormat="1"/>)", id);
  }
  return fmt::format(
      R"(<styleSheet xmlns="{}/spreadsheetml/2006/main"><numFmts>{}</numFmts>)"
      R"(<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>)"
      R"(<fills><fill><patternFill patternType="none"/></fill>)"
      R"(<fill><patternFill patternType="gray125"/></fill></fills><borders><border/></borders>)"
      R"(<cellStyleXfs><xf numFmtId="0"/></cellStyleXfs>)"
      R"(<cellXfs><xf numFmtId="0" xfId="0"/>{}</cellXfs>)"
      R"(<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>)",
      kSchemas, codes, styles);
}

// A number or a date that is wider than its column would be shown as ####.
std::string widths_xml(const Schema& columns) {
  std::string xml = "<cols>";
  for (std::size_t i = 0; i < columns.size(); ++i)
    xml += fmt::format(R"(<col min="{0}" max="{0}" width="{1}" customWidth="1"/>)", i + 1,
                       columns[i].type.kind == kTimestamp ? 24 : 18);
  return xml + "</cols>";
}

// Returns A for 0, and AA for 26.
std::string column_letters(std::size_t index) {
  return (index < 26 ? "" : column_letters(index / 26 - 1)) + static_cast<char>('A' + index % 26);
}

class XlsxWriter : public RowWriter {
 public:
  explicit XlsxWriter(const Output& output)
      : RowWriter(output),
        context_(output.store.context()),
        columns_(output.columns),
        has_warned_(columns_.size()) {
    add_part("[Content_Types].xml", content_types_xml());
    add_part("_rels/.rels", relationships_xml({{"officeDocument", "xl/workbook.xml"}}));
    add_part("xl/workbook.xml", workbook_xml());
    add_part("xl/_rels/workbook.xml.rels",
             relationships_xml({{"worksheet", "worksheets/sheet1.xml"},
                                {"styles", "styles.xml"},
                                {"sharedStrings", "sharedStrings.xml"}}));
    add_part("xl/styles.xml", styles_xml());
    add_part(
        "xl/sharedStrings.xml",
        fmt::format(R"(<sst xmlns="{}/spreadsheetml/2006/main"><si><t/></si></sst>)", kSchemas));
    add_part("xl/worksheets/sheet1.xml",
             fmt::format(R"(<worksheet xmlns="{}/spreadsheetml/2006/main">{}<sheetData>)", kSchemas,
                         widths_xml(columns_)));
    begin_row();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      letters_.push_back(column_letters(i));
      add_text(i, columns_[i].name);
    }
    xml_ += "</row>";
  }

  void write(const arrow::RecordBatch& batch, std::int64_t /*first_row*/) override {
    const std::vector<ColumnView> views = views_of(batch);
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      begin_row();
      for (std::size_t i = 0; i < views.size(); ++i) add_cell(i, views[i], row);
      xml_ += "</row>";
      if (std::ssize(xml_) >= kBatchBytes) flush();
    }
  }

 private:
  void add_part(const char* name, const std::string& xml) {
    zip_.begin_entry(name);
    zip_.append(std::string(kXmlStart) + xml);
  }

  void begin_row() {
    if (++rows_ > kSheetRows)
      fail(ErrorKind::kData,
           "{} cannot hold more than {} rows below its header. Load fewer with --where, or write "
           "Parquet.",
           url(), kSheetRows - 1);
    row_name_ = std::to_string(rows_);
    xml_.append("<row r=\"").append(row_name_).append("\">");
  }

  std::string& begin_cell(std::size_t index, int style) {
    xml_.append("<c r=\"").append(letters_[index]).append(row_name_);
    return xml_.append("\" s=\"").append(std::to_string(style)).append("\"");
  }

  void add_cell(std::size_t index, const ColumnView& view, std::int64_t row) {
    const auto& [name, type] = columns_[index];
    if (view.is_null(row)) {
      // A reader that streams ends a row at its last cell, and a sheet at its last row with one.
      if (index + 1 == columns_.size()) begin_cell(index, 0) += "/>";
    } else if (type.kind == kBoolean) {
      begin_cell(index, 0) +=
          view.boolean(row) ? R"( t="b"><v>1</v></c>)" : R"( t="b"><v>0</v></c>)";
    } else if (!is_xlsx_number(type)) {
      add_text(index, printable_text(view, type, row));
    } else if (const auto number = xlsx_number(view, type, row)) {
      begin_cell(index, number->style).append("><v>").append(number->digits).append("</v></c>");
    } else {
      const std::string text = cell_text(view, type, row);
      if (!has_warned_[index])
        context_.warn(fmt::format(
            "column \"{}\": values such as '{}' are written as text, since no number or date of a "
            "workbook holds them exactly.",
            name, excerpt(text, 60)));
      has_warned_[index] = true;
      add_text(index, text);
    }
  }

  void add_text(std::size_t index, std::string_view text) {
    if (text.size() > kCellCharacters && utf16_length(text) > kCellCharacters)
      fail(ErrorKind::kData,
           "column \"{}\", row {}: a cell of a workbook holds at most {} characters. Shorten it in "
           "--select, or write Parquet.",
           excerpt(columns_[index].name, 60), rows_ - 1, kCellCharacters);
    begin_cell(index, kXlsxTextStyle);
    // A cell whose own text is empty would be read as blank, so it refers to the one shared string.
    if (text.empty()) {
      xml_ += R"( t="s"><v>0</v></c>)";
      return;
    }
    xml_ += R"( t="inlineStr"><is><t xml:space="preserve">)";
    append_xlsx_text(xml_, text);
    xml_ += "</t></is></c>";
  }

  // The limits leave room for the rest of the archive. The second is that of floodmark's reader.
  void flush() {
    constexpr std::int64_t kMostXmlBytes = 4'000'000'000;
    constexpr std::int64_t kMostFileBytes = 2'000'000'000;
    xml_bytes_ += std::ssize(xml_);
    if (xml_bytes_ > kMostXmlBytes || must(stream()->Tell()) > kMostFileBytes)
      fail(ErrorKind::kData,
           "{} would exceed the limit of 2 GB, or of 4 GB unpacked. Load fewer rows with --where, "
           "or write Parquet.",
           url());
    zip_.append(xml_);
    xml_.clear();
    must(stream()->Write(zip_.take()));
  }

  void end() override {
    xml_ += "</sheetData></worksheet>";
    flush();
    zip_.finish();
    must(stream()->Write(zip_.take()));
  }

  Context context_;
  Schema columns_;
  Names letters_;
  std::vector<bool> has_warned_;
  ZipWriter zip_;
  std::string xml_;  // These rows are not yet compressed.
  std::int64_t xml_bytes_ = 0;
  std::int64_t rows_ = 0;  // The header counts as a row.
  std::string row_name_;
};

}  // namespace

std::unique_ptr<RowWriter> create_xlsx_writer(const Output& output) {
  if (output.columns.size() > kSheetColumns)
    refuse("{} cannot hold more than {} columns. Choose some with --select, or write Parquet.",
           output.store.url(output.path), kSheetColumns);
  return std::make_unique<XlsxWriter>(output);
}

}  // namespace floodmark::files
