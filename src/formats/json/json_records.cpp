#include "formats/json/json_records.h"

namespace floodmark::files {

void JsonRecords::pass_between(char c) {
  using enum Expecting;
  if (c == ' ' || c == '\t' || c == '\r' || c == '\n') return;
  if (c == '{' && expecting_ != kCommaOrEnd) {
    open_ = {at_, 0, line_};
    depth_ = 1;
    if (expecting_ != kRecordOrArray) expecting_ = kCommaOrEnd;
  } else if (c == '[' && expecting_ == kRecordOrArray) {
    expecting_ = kFirstElement;
  } else if (c == ',' && (expecting_ == kCommaOrEnd || expecting_ == kRecordOrArray)) {
    if (expecting_ == kCommaOrEnd) expecting_ = kElement;
  } else if (c == ']' && expecting_ != kRecordOrArray) {
    expecting_ = kRecordOrArray;
  } else {
    const std::string_view rest = std::string_view(buffer_).substr(at_);
    input_.fail_at(line_,
                   fmt::format("found '{}' where {} should be. Each row must be a JSON object.",
                               excerpt(rest.substr(0, rest.find('\n')), 40),
                               expecting_ == kCommaOrEnd ? "a comma" : "an object"));
  }
}

void JsonRecords::scan(std::vector<JsonBlock::Record>& records, std::size_t most_records) {
  for (; at_ < buffer_.size(); ++at_) {
    const char c = buffer_[at_];
    if (in_string_) {
      if (c == '\n') input_.fail_at(line_, "a JSON string is not closed.");
      if (c == '\\') ++at_;
      in_string_ = c != '"';
      continue;
    }
    if (depth_ == 0) {
      pass_between(c);
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      if (++depth_ > kMaxNesting)
        input_.fail_at(open_.line,
                       fmt::format("the JSON is nested deeper than the limit of {}.", kMaxNesting));
    } else if ((c == '}' || c == ']') && --depth_ == 0) {
      records.push_back({open_.start, at_ + 1 - open_.start, open_.line});
      if (records.size() == most_records) return void(++at_);
    }
    if (c == '\n') ++line_;
  }
}

std::optional<JsonBlock> JsonRecords::next(std::size_t most_records) {
  constexpr std::size_t kPadding = 64;
  JsonBlock block;
  scan(block.records, most_records);
  while (block.records.empty()) {
    if (depth_ == 0) buffer_.erase(0, std::exchange(at_, 0));
    if (depth_ > 0 && buffer_.size() - open_.start > kMaxLineBytes)
      input_.fail_at(open_.line,
                     fmt::format("the object is longer than the limit of {} MB. Is a bracket left "
                                 "open, or are all rows inside one object?",
                                 kMaxLineBytes >> 20));
    if (!text_.read(buffer_)) {
      if (depth_ > 0)
        input_.fail_at(open_.line,
                       "the object that begins here never ends. Is the file cut short?");
      if (expecting_ != Expecting::kRecordOrArray)
        input_.fail_at(line_, "the array never ends. Is the file cut short?");
      return std::nullopt;
    }
    scan(block.records, most_records);
  }
  const std::size_t done = depth_ > 0 ? std::exchange(open_.start, 0) : at_;
  block.text = std::exchange(buffer_, buffer_.substr(done));
  block.text.append(kPadding, ' ');
  at_ -= done;
  return block;
}

}  // namespace floodmark::files
