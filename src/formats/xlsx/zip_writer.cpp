#include "formats/xlsx/zip_writer.h"

#include <mz.h>
#include <mz_strm.h>
// The next one needs the two above.
#include <mz_zip.h>

#include "base/failure.h"

namespace floodmark::files {
namespace {

void check_zip(std::int32_t result) {
  if (result < 0) fail(ErrorKind::kDestination, "cannot make a zip archive: error {}.", result);
}

}  // namespace

// minizip writes to this stream.
struct ZipWriter::Sink : mz_stream {
  mz_stream_vtbl functions{
      .is_open = [](void*) -> std::int32_t { return MZ_OK; },
      .write =
          [](void* stream, const void* start, std::int32_t size) {
            static_cast<Sink*>(stream)->bytes.append(static_cast<const char*>(start), size);
            static_cast<Sink*>(stream)->position += size;
            return size;
          },
      .tell = [](void* stream) { return static_cast<Sink*>(stream)->position; }};
  std::string bytes;
  std::int64_t position = 0;
};

ZipWriter::ZipWriter() : sink_(std::make_unique<Sink>()), zip_(mz_zip_create()) {
  sink_->vtbl = &sink_->functions;
  check_zip(mz_zip_open(zip_, sink_.get(), MZ_OPEN_MODE_WRITE));
  // An entry's sizes then follow its bytes, so nothing is written twice.
  check_zip(mz_zip_set_data_descriptor(zip_, 1));
}

ZipWriter::~ZipWriter() {
  mz_zip_close(zip_);
  mz_zip_delete(&zip_);
}

void ZipWriter::begin_entry(const char* name) {
  const mz_zip_file entry{.compression_method = MZ_COMPRESS_METHOD_DEFLATE,
                          .modified_date = std::time(nullptr),
                          .filename = name,
                          .zip64 = MZ_ZIP64_DISABLE};
  check_zip(mz_zip_entry_write_open(zip_, &entry, MZ_COMPRESS_LEVEL_FAST, 0, nullptr));
}

void ZipWriter::append(std::string_view bytes) {
  check_zip(mz_zip_entry_write(zip_, bytes.data(), static_cast<std::int32_t>(bytes.size())));
}

void ZipWriter::finish() {
  check_zip(mz_zip_close(zip_));
  mz_zip_delete(&zip_);
}

std::string ZipWriter::take() { return std::exchange(sink_->bytes, {}); }

}  // namespace floodmark::files
