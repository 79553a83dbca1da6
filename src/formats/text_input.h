#pragma once

#include "formats/format.h"

namespace floodmark::files {

// Streams the file, and decompresses it if it begins like gzip or zstd.
std::shared_ptr<arrow::io::InputStream> decompressed(const Input& input);

// Counts a text's line feeds, or its carriage returns if it has none.
std::int64_t count_lines(std::string_view text);

// Reads a text file as UTF-8, without its byte order mark. The mark decides the encoding. With no
// mark, the encoding is the one given, or else UTF-8.
class TextInput {
 public:
  // `input` must outlive it.
  TextInput(const Input& input, std::string encoding);

  // Appends about a megabyte of whole characters. Returns false at the end.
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
  std::string raw_;  // These bytes are not yet decoded.
  bool started_ = false;
  std::int64_t line_ = 1;
};

}  // namespace floodmark::files
