#pragma once

#include "formats/format.h"

namespace floodmark::files {

// The file's bytes from its start, decompressed if they begin as gzip or zstd does.
std::shared_ptr<arrow::io::InputStream> decompressed(const Input& input);

// The line breaks in a text: its line feeds, or its carriage returns if it has none.
std::int64_t count_lines(std::string_view text);

// A text file as UTF-8, without a byte order mark. A mark decides the encoding; with none, it is
// the one given, or else UTF-8.
class TextInput {
 public:
  // `input` must outlive it.
  TextInput(const Input& input, std::string encoding);

  // Adds about a megabyte of whole characters. False at the end.
  bool read(std::string& text);

 private:
  void recognise();
  [[noreturn]] void fail_not_utf8(std::int64_t line) const;
  void convert_from(const std::string& encoding);
  void take_utf8(std::string& text, bool is_last);
  void take_converted(std::string& text, bool is_last);

  const Input& input_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::string encoding_;
  std::shared_ptr<void> converter_;
  std::string raw_;  // Read, and not yet given out.
  bool started_ = false;
  std::int64_t line_ = 1;
};

}  // namespace floodmark::files
