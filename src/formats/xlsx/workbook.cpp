#include "formats/xlsx/workbook.h"

#include <expat.h>
#include <mz.h>
#include <mz_strm.h>
// The next two need the two above.
#include <mz_zip.h>
#include <mz_zip_rw.h>

#include <nlohmann/json.hpp>

#include "data/number_text.h"

namespace floodmark::files {
namespace {

using Shown = Workbook::Shown;

constexpr std::size_t kMostStringBytes = std::size_t{1} << 30;

std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

// Keeps exceptions out of expat's frames.
struct Parse {
  XML_Parser parser;
  const XmlVisitor& visitor;
  std::exception_ptr failure;

  template <typename Call>
  static void guarded(void* state, const Call& call) {
    auto& parse = *static_cast<Parse*>(state);
    try {
      if (!parse.failure) call(parse.visitor);
    } catch (...) {
      parse.failure = std::current_exception();
      XML_StopParser(parse.parser, XML_FALSE);
    }
  }
};

void on_open(void* state, const char* name, const char** pairs) {
  Parse::guarded(state, [&](const XmlVisitor& visitor) {
    XmlVisitor::Attributes attributes;
    for (; *pairs != nullptr; pairs += 2) attributes[local_name(pairs[0])] = pairs[1];
    if (visitor.open) visitor.open(local_name(name), attributes);
  });
}

void on_close(void* state, const char* name) {
  Parse::guarded(state, [&](const XmlVisitor& visitor) {
    if (visitor.close) visitor.close(local_name(name));
  });
}

void on_text(void* state, const char* text, int length) {
  Parse::guarded(state, [&](const XmlVisitor& visitor) {
    if (visitor.text) visitor.text({text, static_cast<std::size_t>(length)});
  });
}

Shown shown_by_number(std::int64_t id) {
  if (id == 46) return Shown::kDuration;
  if ((id >= 18 && id <= 21) || (id >= 45 && id <= 47) || id == 32 || id == 33)
    return Shown::kClock;
  return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58)
             ? Shown::kDate
             : Shown::kNumber;
}

// Judges a format by its letters outside quotes, brackets and escapes. [h] counts beyond a day.
Shown shown_by_code(const std::string& code) {
  if (contains(code, "[h") || contains(code, "[m]") || contains(code, "[mm]") ||
      contains(code, "[s"))
    return Shown::kDuration;
  std::string letters;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == '"' || code[at] == '[') {
      at = std::min(code.find(code[at] == '"' ? '"' : ']', at + 1), code.size());
    } else if (code[at] == '\\' || code[at] == '_' || code[at] == '*') {
      ++at;
    } else {
      letters += code[at];
    }
  }
  if (letters.find_first_of("yd") != std::string::npos) return Shown::kDate;
  if (letters.find_first_of("hs") != std::string::npos) return Shown::kClock;
  return contains(letters, "m") ? Shown::kDate : Shown::kNumber;
}

}  // namespace

void RichText::open(std::string_view element) {
  in_hint_ = in_hint_ || element == "rPh";
  // Some programs write a value beside an inline string. The string wins.
  if (element == "is") text_.clear();
  is_inline_ = is_inline_ || element == "is";
  in_text_ = !in_hint_ && (element == "t" || (element == "v" && !is_inline_));
}

void RichText::add(std::string_view text) {
  if (in_text_) text_ += text;
  if (text_.size() > kMaxLineBytes)
    fail(ErrorKind::kData, "a cell is longer than the limit of {} MB.", kMaxLineBytes >> 20);
}

void RichText::close(std::string_view element) {
  in_hint_ = in_hint_ && element != "rPh";
  in_text_ = false;
}

// Characters that XML cannot hold are written as _x000D_.
std::string RichText::take() {
  constexpr std::size_t kEscapeBytes = 7;
  is_inline_ = false;
  const std::string written = std::exchange(text_, {});
  std::string text;
  std::size_t copied = 0;
  for (auto at = written.find("_x"); at != std::string::npos; at = written.find("_x", at + 1)) {
    if (at < copied || at + kEscapeBytes > written.size() || written[at + 6] != '_') continue;
    const auto character =
        nlohmann::json::parse("\"\\u" + written.substr(at + 2, 4) + '"', nullptr, false);
    if (!character.is_string()) continue;
    text.append(written, copied, at - copied).append(character.get<std::string>());
    copied = at + kEscapeBytes;
  }
  return text.append(written, copied);
}

Workbook::Workbook(const Input& input)
    : input_(input),
      archive_(mz_zip_reader_create(), [](void* reader) { mz_zip_reader_delete(&reader); }) {
  const auto file = input.open();
  bytes_ = input.must(file->ReadAt(0, input.must(file->GetSize())));
  mz_zip_reader_set_recover(archive_.get(), 0);
  if (!std::in_range<std::int32_t>(bytes_->size()) ||
      mz_zip_reader_open_buffer(archive_.get(), const_cast<std::uint8_t*>(bytes_->data()),
                                static_cast<std::int32_t>(bytes_->size()), 0) != MZ_OK) {
    fail_damaged(
        "it is no zip archive. An old xls workbook, or one with a password, must be saved again");
  }
  parts_["officeDocument"] = "xl/workbook.xml";
  read_links("");
  read_links(parts_["officeDocument"]);
  read_sheets();
  read_strings();
  read_styles();
}

void Workbook::fail_damaged(std::string_view cause) const {
  fail(ErrorKind::kData, "{} is not a readable xlsx workbook: {}.", input_.name, cause);
}

std::int64_t Workbook::size_of(const std::string& part) {
  mz_zip_file* entry = nullptr;
  const bool is_found = mz_zip_reader_locate_entry(archive_.get(), part.c_str(), 1) == MZ_OK &&
                        mz_zip_reader_entry_get_info(archive_.get(), &entry) == MZ_OK;
  return is_found ? entry->uncompressed_size : 0;
}

bool Workbook::parse(const std::string& part, const XmlVisitor& visitor) {
  if (mz_zip_reader_locate_entry(archive_.get(), part.c_str(), 1) != MZ_OK) return false;
  if (mz_zip_reader_entry_open(archive_.get()) != MZ_OK) fail_damaged(part + " cannot be unpacked");
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  Parse state{parser.get(), visitor};
  XML_SetUserData(parser.get(), &state);
  XML_SetElementHandler(parser.get(), on_open, on_close);
  XML_SetCharacterDataHandler(parser.get(), on_text);
  std::string piece(std::size_t{1} << 16, '\0');
  for (int length = 1; length > 0;) {
    input_.context.cancel.throw_if_cancelled();
    length = mz_zip_reader_entry_read(archive_.get(), piece.data(), static_cast<int>(piece.size()));
    if (length < 0) fail_damaged(part + " cannot be unpacked");
    if (XML_Parse(parser.get(), piece.data(), length, length == 0 ? 1 : 0) == XML_STATUS_OK)
      continue;
    if (state.failure) std::rethrow_exception(state.failure);
    fail_damaged(fmt::format("{}: {}", part, XML_ErrorString(XML_GetErrorCode(parser.get()))));
  }
  if (mz_zip_reader_entry_close(archive_.get()) != MZ_OK)
    fail_damaged(part + " fails its checksum");
  return true;
}

// Reads a part's relationships, or the archive's if `part` is empty.
void Workbook::read_links(const std::filesystem::path& part) {
  const std::filesystem::path folder = part.parent_path();
  parse(folder / "_rels" / (part.filename().string() + ".rels"),
        {.open = [&](std::string_view, XmlVisitor::Attributes& link) {
          parts_[std::string(link["Id"])] = parts_[file_name(std::string(link["Type"]))] =
              (folder / link["Target"]).lexically_normal().relative_path();
        }});
}

void Workbook::read_sheets() {
  parse(parts_["officeDocument"],
        {.open = [this](std::string_view element, XmlVisitor::Attributes& has) {
          if (element == "workbookPr")
            counts_from_1904_ =
                counts_from_1904_ || has["date1904"] == "1" || has["date1904"] == "true";
          const std::string part = element == "sheet" ? parts_[std::string(has["id"])] : "";
          if (!part.empty() && !contains(part, "chartsheets/"))
            sheets_.push_back({std::string(has["name"]), part, contains(has["state"], "idden")});
        }});
  if (sheets_.empty()) fail_damaged("it has no sheet");
}

void Workbook::read_strings() {
  RichText text;
  std::size_t bytes = 0;
  parse(parts_["sharedStrings"],
        {[&](std::string_view element, XmlVisitor::Attributes&) { text.open(element); },
         [&](std::string_view piece) { text.add(piece); },
         [&](std::string_view element) {
           text.close(element);
           if (element == "si")
             bytes += sizeof(std::string) + strings_.emplace_back(text.take()).size();
           if (bytes > kMostStringBytes) fail_damaged("its strings exceed the limit of 1 GB");
         }});
}

void Workbook::read_styles() {
  std::map<std::string, Shown, std::less<>> codes;
  bool in_cell_styles = false;
  const auto open = [&](std::string_view element, XmlVisitor::Attributes& has) {
    if (element == "numFmt" && styles_.empty())
      codes[std::string(has["numFmtId"])] = shown_by_code(lower(has["formatCode"]));
    in_cell_styles = in_cell_styles || element == "cellXfs";
    if (element != "xf" || !in_cell_styles) return;
    const auto code = codes.find(has["numFmtId"]);
    styles_.push_back(code != codes.end()
                          ? code->second
                          : shown_by_number(try_parse_integer(has["numFmtId"]).value_or(0)));
  };
  const auto close = [&](std::string_view element) {
    in_cell_styles = in_cell_styles && element != "cellXfs";
  };
  parse(parts_["styles"], {.open = open, .close = close});
}

}  // namespace floodmark::files
