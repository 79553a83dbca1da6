// The parts of an xlsx workbook, which is a zip archive of XML files.
#pragma once

#include <filesystem>

#include "formats/format.h"

namespace floodmark::files {

// Called in the order of the document, with names that have no prefix. Any may be left empty.
struct XmlVisitor {
  using Attributes = std::map<std::string_view, std::string_view>;

  std::function<void(std::string_view, Attributes&)> open;
  std::function<void(std::string_view)> text;
  std::function<void(std::string_view)> close;
};

// Gathers the text of a string, which comes in runs, with hints for its pronunciation between them.
class RichText {
 public:
  void open(std::string_view element);
  void add(std::string_view text);
  void close(std::string_view element);
  // Leaves it empty.
  std::string take();

 private:
  std::string text_;
  bool in_text_ = false;
  bool in_hint_ = false;
  bool is_inline_ = false;
};

class Workbook {
 public:
  struct Sheet {
    std::string name;
    std::string part;
    bool is_hidden = false;
  };
  // What a cell's style makes of its number.
  enum class Shown : std::uint8_t { kNumber, kDate, kClock, kDuration };

  // `input` must outlive it.
  explicit Workbook(const Input& input);

  const std::vector<Sheet>& sheets() const { return sheets_; }
  const Names& strings() const { return strings_; }
  Shown shown(std::size_t style) const {
    return style < styles_.size() ? styles_[style] : Shown::kNumber;
  }
  bool counts_from_1904() const { return counts_from_1904_; }

  // Unpacked; 0 if there is no such part.
  std::int64_t size_of(const std::string& part);
  // False if there is no such part.
  bool parse(const std::string& part, const XmlVisitor& visitor);
  [[noreturn]] void fail_damaged(std::string_view cause) const;

 private:
  void read_links(const std::filesystem::path& part);
  void read_sheets();
  void read_strings();
  void read_styles();

  const Input& input_;
  std::shared_ptr<arrow::Buffer> bytes_;
  std::shared_ptr<void> archive_;
  std::map<std::string, std::string> parts_;  // By relationship: both its id and its kind.
  std::vector<Sheet> sheets_;
  Names strings_;
  std::vector<Shown> styles_;
  bool counts_from_1904_ = false;
};

}  // namespace floodmark::files
