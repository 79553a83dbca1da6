#include "formats/text_input.h"

#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>
#include <iconv.h>

namespace floodmark::files {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t kPieceBytes = 1 << 20;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// Longer marks come before those that they begin with.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kMarks = {
    {{"\xFF\xFE\0\0"sv, "UTF-32LE"},
     {"\0\0\xFE\xFF"sv, "UTF-32BE"},
     {"\xFF\xFE", "UTF-16LE"},
     {"\xFE\xFF", "UTF-16BE"},
     {kUtf8Mark, "UTF-8"}}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kOtherFormats = {
    {{"PK\3\4", "a zip archive or an xlsx workbook"},
     {"\xD0\xCF\x11\xE0", "an old xls workbook"},
     {"PAR1\x15", "a Parquet file"},
     {"ARROW1\0"sv, "an Arrow file"},
     {"%PDF-", "a PDF document"},
     {"<!DOCTYPE html", "a web page"},
     {"<html", "a web page"}}};

std::size_t sequence_length(char first) {
  const int ones = std::countl_one(static_cast<unsigned char>(first));
  return ones >= 2 && ones <= 4 ? ones : 1;
}

// Returns the length without a character that is cut off at the end.
std::size_t whole_characters(std::string_view text) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
    if (sequence_length(text[text.size() - back]) > back) return text.size() - back;
  }
  return text.size();
}

// Returns the length of the prefix that is valid UTF-8.
std::size_t valid_length(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && is_utf8(text.substr(at, sequence_length(text[at]))))
    at += sequence_length(text[at]);
  return at;
}

}  // namespace

std::shared_ptr<arrow::io::InputStream> decompressed(const Input& input) {
  const auto file = input.open();
  const std::int64_t size = input.must(file->GetSize());
  const std::string start =
      input.must(file->ReadAt(0, std::min<std::int64_t>(size, 4)))->ToString();
  auto stream = input.must(arrow::io::RandomAccessFile::GetStream(file, 0, size));
  const bool is_gzip = start.starts_with("\x1F\x8B");
  if (!is_gzip && start != "\x28\xB5\x2F\xFD") return stream;
  const auto codec = input.must(
      arrow::util::Codec::Create(is_gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD));
  // The codec reads a little at a time, and in a bucket each read is a request.
  stream = input.must(
      arrow::io::BufferedInputStream::Create(kPieceBytes, arrow::system_memory_pool(), stream));
  return input.must(
      arrow::io::CompressedInputStream::Make(codec.get(), stream, arrow::system_memory_pool()));
}

std::int64_t count_lines(std::string_view text) {
  std::int64_t lines = 0;
  for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
    ++lines;
  return lines > 0 ? lines : std::ranges::count(text, '\r');
}

TextInput::TextInput(const Input& input, std::string encoding)
    : input_(input), stream_(decompressed(input)), encoding_(std::move(encoding)) {}

void TextInput::convert_from(const std::string& encoding) {
  encoding_ = encoding;
  if (equal_ignoring_case(replace_all(encoding, "-", ""), "utf8")) return;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (contains(encoding, "/") || reinterpret_cast<std::intptr_t>(converter) == -1)
    refuse("unknown encoding '{}'. Use a name like utf-8, utf-16le, windows-1252 or shift_jis.",
           encoding);
  converter_ = {converter, iconv_close};
}

void TextInput::recognise() {
  for (const auto& [start, what] : kOtherFormats) {
    if (equal_ignoring_case(std::string_view(raw_).substr(0, start.size()), start))
      fail(ErrorKind::kData,
           "{} is {}, not text as its name suggests. Convert it, or name its format after a #, as "
           "in #xlsx.",
           input_.name, what);
  }
  for (const auto& [mark, encoding] : kMarks) {
    if (!raw_.starts_with(mark)) continue;
    while (raw_.starts_with(mark)) raw_.erase(0, mark.size());
    return convert_from(std::string(encoding));
  }
  if (!encoding_.empty()) return convert_from(encoding_);
  // UTF-16 with no mark can pass for UTF-8 with these bytes, which no header has.
  if (raw_.find_first_of("\0\2\3\4\5\6"sv) < raw_.find('\n')) fail_not_utf8(1);
}

void TextInput::fail_not_utf8(std::int64_t line) const {
  input_.fail_at(line,
                 "it is not UTF-8. Give the file's encoding as an option, such as "
                 "encoding=windows-1252, encoding=windows-1251, encoding=shift_jis or "
                 "encoding=utf-16le.");
}

void TextInput::take_utf8(std::string& text, bool is_last) {
  const std::string_view whole(raw_.data(), is_last ? raw_.size() : whole_characters(raw_));
  if (!is_utf8(whole)) fail_not_utf8(line_ + count_lines(whole.substr(0, valid_length(whole))));
  text += whole;
  raw_.erase(0, whole.size());
}

void TextInput::take_converted(std::string& text, bool is_last) {
  std::string converted(4 * raw_.size(), '\0');
  char* from = raw_.data();
  char* to = converted.data();
  std::size_t left = raw_.size();
  std::size_t room = converted.size();
  const bool stopped =
      iconv(converter_.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1);
  const bool failed = stopped && (errno != EINVAL || is_last);
  converted.resize(converted.size() - room);
  if (failed)
    input_.fail_at(line_ + count_lines(converted),
                   fmt::format("it is not {}. Give the option encoding.", encoding_));
  raw_.erase(0, raw_.size() - left);
  text += converted;
}

bool TextInput::read(std::string& text) {
  const auto piece = input_.must(stream_->Read(kPieceBytes));
  const bool is_last = piece->size() == 0;
  if (is_last && raw_.empty()) return false;
  const std::string_view bytes(*piece);
  const std::size_t before = text.size();
  if (started_ && !converter_ && raw_.empty() && is_ascii(bytes)) {
    text += bytes;
  } else {
    raw_ += bytes;
    if (!std::exchange(started_, true)) recognise();
    converter_ ? take_converted(text, is_last) : take_utf8(text, is_last);
  }
  line_ += count_lines(std::string_view(text).substr(before));
  return true;
}

}  // namespace floodmark::files
