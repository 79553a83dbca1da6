// Finds the objects of a JSON file without parsing them, so that an array of any length streams.
// They may be lines, or be laid out freely one after another, or be the elements of arrays.
#pragma once

#include "formats/text_input.h"

namespace floodmark::files {

struct JsonBlock {
  struct Record {
    std::size_t start;
    std::size_t length;
    std::int64_t line;
  };

  std::string text;  // The text is padded for the parser.
  std::vector<Record> records;
};

class JsonRecords {
 public:
  // `input` must outlive it.
  JsonRecords(const Input& input, const std::string& encoding)
      : input_(input), text_(input, encoding) {}

  // Returns about a megabyte of records, but no more than `most_records`.
  std::optional<JsonBlock> next(std::size_t most_records = SIZE_MAX);

 private:
  enum class Expecting : std::uint8_t { kRecordOrArray, kFirstElement, kElement, kCommaOrEnd };

  void scan(std::vector<JsonBlock::Record>& records, std::size_t most_records);
  void pass_between(char c);

  const Input& input_;
  TextInput text_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::int64_t line_ = 1;
  Expecting expecting_ = Expecting::kRecordOrArray;
  JsonBlock::Record open_{};
  int depth_ = 0;
  bool in_string_ = false;
};

}  // namespace floodmark::files
