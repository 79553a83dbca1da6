#include "connectors/mysql/binlog/events.h"

#include <zlib.h>
#include <zstd.h>
#include <bit>

#include "connectors/mysql/binlog/byte_reader.h"
#include "connectors/mysql/binlog/packed_values.h"
#include "data/time_text.h"

namespace floodmark::mysql::binlog {
namespace {

using enum EventType;

constexpr std::size_t kHeaderBytes = 19;
constexpr std::size_t kChecksumBytes = 4;
// An update has two rows, and the server allows a gigabyte for each.
constexpr std::uint64_t kLargestEvent = std::uint64_t{1} << 31;

struct Header {
  Event event;
  std::uint64_t size = 0;
  std::uint32_t end = 0;  // The lower half of the offset, or 0.
};

Header header_of(std::string_view bytes) {
  ByteReader reader(bytes);
  Header header;
  header.event.seconds = reader.number(4);
  header.event.type = static_cast<EventType>(reader.number(1));
  header.event.server = reader.number(4);
  header.size = reader.number(4);
  header.end = reader.number(4);
  header.event.flags = reader.number(2);
  if (header.size < kHeaderBytes || header.size > kLargestEvent)
    fail_malformed("an event of an impossible size");
  header.event.body = reader.rest().substr(0, header.size - kHeaderBytes);
  return header;
}

void check_sum(std::string_view bytes) {
  const std::size_t size = bytes.size() - kChecksumBytes;
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), size) !=
      ByteReader(bytes.substr(size)).number(kChecksumBytes))
    fail_malformed("an event with a wrong checksum");
}

// Visits the whole events at the front, and returns their size.
std::size_t visit_whole(std::string_view bytes, const Event& payload,
                        const std::function<void(const Event&)>& visit) {
  std::size_t used = 0;
  while (bytes.size() - used >= kHeaderBytes) {
    Header header = header_of(bytes.substr(used));
    if (header.size > bytes.size() - used) break;
    header.event.start = payload.start;
    header.event.end = payload.end;
    visit(header.event);
    used += header.size;
  }
  return used;
}

// MySQL's newer integers have their length in the lowest bits.
std::uint64_t variable_number(ByteReader& reader) {
  const std::size_t width =
      std::countr_one(static_cast<std::uint8_t>(ByteReader(reader.rest()).number(1))) + 1;
  if (width <= 8) return reader.number(width) >> width;
  reader.take(1);
  return reader.number(8);
}

// Each field follows its number.
Opening tagged_opening(ByteReader reader) {
  const auto skip = [&reader](int numbers) {
    for (; numbers > 0; --numbers) variable_number(reader);
  };
  skip(6);  // The version, the size, the last needed field, the flags, and the next field's number.
  std::string uuid(16, '\0');
  for (char& byte : uuid) byte = static_cast<char>(variable_number(reader));
  skip(1);
  Gtid gtid{uuid_text(uuid), variable_number(reader) >> 1};
  skip(1);
  if (const std::string_view tag = reader.take(variable_number(reader)); !tag.empty())
    gtid.source.append(":").append(tag);
  skip(5);  // Two fields for parallel replicas.
  return {gtid, static_cast<std::int64_t>(variable_number(reader) % (std::uint64_t{1} << 55))};
}

Opening mysql_opening(const Event& event) {
  constexpr std::uint64_t kHasOriginal = std::uint64_t{1} << 55;
  ByteReader reader(event.body);
  reader.take(1);
  const std::string_view uuid = reader.take(16);
  const std::uint64_t number = reader.number(8);
  reader.take(17);
  std::uint64_t micros = reader.number(7);
  if ((micros & kHasOriginal) != 0) {
    const std::uint64_t original = reader.number(7);
    micros = original != 0 ? original : micros - kHasOriginal;
  }
  return {event.type == kGtid ? std::optional(Gtid{uuid_text(uuid), number}) : std::nullopt,
          static_cast<std::int64_t>(micros)};
}

Opening mariadb_opening(const Event& event) {
  constexpr unsigned kStandalone = 1;
  constexpr unsigned kPreparedXa = 64;
  ByteReader reader(event.body);
  const std::uint64_t number = reader.number(8);
  const std::uint64_t domain = reader.number(4);
  const std::uint64_t flags = reader.number(1);
  return {Gtid{fmt::format("{}-{}", domain, event.server), number, true},
          event.seconds * kMicrosPerSecond, (flags & kStandalone) == 0, (flags & kPreparedXa) != 0};
}

}  // namespace

bool Event::is_incidental() const {
  // A statement follows the variables, and rows follow the annotations.
  constexpr std::array kIncidental = {
      kStop,       kIntegerVariable, kRandomSeed,         kUserVariable, kHeartbeat,
      kRowsQuery,  kPreviousGtids,   kTransactionContext, kViewChange,   kAnnotation,
      kCheckpoint, kGtidList,        kEncryption};
  return (flags & kIgnorable) != 0 || std::ranges::find(kIncidental, type) != kIncidental.end();
}

Event EventReader::read(std::string_view bytes) {
  auto [event, size, end] = header_of(bytes);
  if (size != bytes.size()) fail_malformed("an event of the wrong size");
  if (event.type == kFormat) {
    if (event.body.size() <= kChecksumBytes) fail_malformed("a file with no format");
    has_format_ = true;
    has_checksums_ = event.body[event.body.size() - kChecksumBytes - 1] == 1;
  } else if (has_checksums_ && event.type != kHeartbeat) {
    event.body = ByteReader(event.body).take(event.body.size() - kChecksumBytes);
    check_sum(bytes);
  }
  event.start = at_;
  // The server repeats a file's first events for a reader that starts further on.
  const bool is_repeated = end == 0 && (event.type == kFormat || event.type == kEncryption);
  if (event.type == kRotate) {
    ByteReader reader(event.body);
    const std::uint64_t offset = reader.number(8);
    if (has_format_) at_ = Coordinates::in_file(reader.rest(), offset);
  } else if (event.type != kHeartbeat && !is_repeated && (event.flags & Event::kArtificial) == 0) {
    // From 11.4 on, MariaDB gives no offset inside a transaction.
    const std::uint32_t step = end == 0 ? size : end - static_cast<std::uint32_t>(at_.offset);
    if (step < size || step > kLargestEvent) fail_malformed("an event that is out of place");
    at_.offset += step;
    event.start.offset = at_.offset - size;
  }
  event.end = at_;
  return event;
}

std::string stamp_of(const Event& format) {
  return fmt::format("{}-{}", format.server, format.seconds);
}

void unpack(const Event& event, const std::function<void(const Event&)>& visit) {
  constexpr std::uint64_t kMethodField = 2;
  constexpr std::size_t kStep = std::size_t{1} << 17;
  if (event.type != kPayload) return visit(event);
  ByteReader reader(event.body);
  bool is_compressed = true;
  for (std::uint64_t field = 0; (field = reader.packed()) != 0;) {
    ByteReader value(reader.take(reader.packed()));
    if (field == kMethodField) is_compressed = value.packed() == 0;
  }
  std::string pending(is_compressed ? "" : reader.rest());
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer input{reader.rest().data(), reader.rest().size(), 0};
  for (bool has_more = true; has_more;) {
    has_more = false;
    if (is_compressed) {
      const std::size_t held = pending.size();
      pending.resize(held + kStep);
      ZSTD_outBuffer output{pending.data(), pending.size(), held};
      if (ZSTD_isError(ZSTD_decompressStream(zstd.get(), &output, &input)) != 0)
        fail_malformed("a transaction that cannot be unpacked");
      has_more = input.pos < input.size || output.pos == output.size;
      pending.resize(output.pos);
    }
    pending.erase(0, visit_whole(pending, event, visit));
  }
  if (!pending.empty()) fail_malformed("a compressed transaction that is cut short");
}

std::string inflated(std::string_view bytes) {
  constexpr std::uint64_t kBestRatio = 1032;
  ByteReader reader(bytes);
  const uLongf size = reader.big_endian(reader.number(1) & 7);
  if (size > std::min(kLargestEvent, kBestRatio * bytes.size()))
    fail_malformed("an event of an impossible size");
  std::string whole(size, '\0');
  uLongf written = size;
  if (uncompress(reinterpret_cast<Bytef*>(whole.data()), &written,
                 reinterpret_cast<const Bytef*>(reader.rest().data()),
                 reader.rest().size()) != Z_OK ||
      written != size)
    fail_malformed("an event that cannot be unpacked");
  return whole;
}

std::optional<Opening> opening_in(const Event& event) {
  switch (event.type) {
    case kGtid:
    case kAnonymousGtid: return mysql_opening(event);
    case kTaggedGtid: return tagged_opening(ByteReader(event.body));
    case kMariadbGtid: return mariadb_opening(event);
    default: return std::nullopt;
  }
}

}  // namespace floodmark::mysql::binlog
