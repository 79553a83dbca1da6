#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace floodmark::files {

// Makes a zip archive from start to end, so that it can go straight into a bucket. It has no ZIP64
// records, which some spreadsheets refuse, so the caller keeps each size below 4 GB.
class ZipWriter {
 public:
  ZipWriter();
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter();

  // Also ends the previous entry.
  void begin_entry(const char* name);
  void append(std::string_view bytes);
  void finish();
  // Returns the archive's bytes since the last call.
  std::string take();

 private:
  struct Sink;

  std::unique_ptr<Sink> sink_;
  void* zip_;
};

}  // namespace floodmark::files
