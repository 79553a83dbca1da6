// An xlsx workbook is a zip archive of XML files, which the standard calls parts.
#pragma once

#include <filesystem>

#include "formats/format.h"

namespace floodmark::files {

// The callbacks run in document order, and get names with no prefix. Any may be left empty.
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
  // Says how a cell's style shows its number.
  enum class Shown : std::uint8_t { kNumber, kDate, kClock, kDuration };

  // `input` must outlive it.
  explicit Workbook(const Input& input);

  const std::vector<Sheet>& sheets() const { return sheets_; }
  const Names& strings() const { return strings_; }
  Shown shown(std::size_t style) const {
    return style < styles_.size() ? styles_[style] : Shown::kNumber;
  }
  bool counts_from_1904() const { return counts_from_1904_; }

  // Returns the unpacked size, or 0 if there is no such part.
  std::int64_t size_of(const std::string& part);
  // Returns false if there is no such part.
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
  std::map<std::string, std::string> parts_;  // Keys are relationship ids and kinds.
  std::vector<Sheet> sheets_;
  Names strings_;
  std::vector<Shown> styles_;
  bool counts_from_1904_ = false;
};

}  // namespace floodmark::files
