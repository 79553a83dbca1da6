#include "connectors/iceberg/manifest/avro.h"

#include <arrow/util/compression.h>
#include "data/batch.h"

namespace floodmark::iceberg {
namespace {

using Kind = AvroType::Kind;
using NamedTypes = std::map<std::string, std::shared_ptr<const AvroType>>;

constexpr std::string_view kAvroMagic = "Obj\1";
constexpr std::size_t kSyncBytes = 16;
constexpr std::size_t kLargestBlock = std::size_t{1} << 30;

[[noreturn]] void fail_avro() {
  throw BadValue("it is damaged, or is not the Avro file of an Iceberg table");
}

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) fail_avro();
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

std::uint64_t take_unsigned(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take_bytes(bytes, 1)[0]);
    value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  fail_avro();
}

std::int64_t take_integer(std::string_view& bytes) {
  const std::uint64_t zigzag = take_unsigned(bytes);
  return static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

std::shared_ptr<const AvroType> parse_avro_type(const Json& json, NamedTypes& named, int depth) {
  static const std::map<std::string, Kind> kinds = {
      {"null", Kind::kNull},     {"boolean", Kind::kBoolean}, {"int", Kind::kInt},
      {"enum", Kind::kInt},      {"long", Kind::kLong},       {"float", Kind::kFloat},
      {"double", Kind::kDouble}, {"bytes", Kind::kBytes},     {"string", Kind::kString},
      {"fixed", Kind::kFixed},   {"array", Kind::kArray},     {"map", Kind::kMap},
      {"record", Kind::kRecord}};
  constexpr std::size_t kMostParts = 10'000;
  if (depth > kMaxTypeDepth) fail_avro();
  const auto type = std::make_shared<AvroType>(AvroType{.kind = Kind::kUnion, .json = json});
  const auto add = [&](const Json& child) {
    type->parts += type->children.emplace_back(parse_avro_type(child, named, depth + 1))->parts;
    if (type->parts > kMostParts) fail_avro();
  };
  if (json.is_array()) {
    std::ranges::for_each(json, add);
    return type;
  }
  const std::string name = json.is_object() ? json.at("type") : json;
  if (const auto known = named.find(name.substr(name.rfind('.') + 1)); known != named.end())
    return known->second;
  if (!kinds.contains(name)) fail_avro();
  type->kind = kinds.at(name);
  if (type->kind == Kind::kFixed) type->size = json.at("size");
  if (type->kind == Kind::kMap) add("string");
  if (type->kind == Kind::kArray || type->kind == Kind::kMap)
    add(json.at(name == "map" ? "values" : "items"));
  for (const Json& field : member(json, "fields")) {
    add(field.at("type"));
    type->ids.push_back(field.value("field-id", -1));
  }
  if (member(json, "name").is_string())
    named[split(json.at("name").get<std::string>(), '.').back()] = type;
  return type;
}

// Takes an array, a map or a record off the bytes, and visits what it holds.
template <typename Visit>
void take_items(const AvroType& type, std::string_view& bytes, const Visit& visit) {
  const auto take_one_of_each = [&] {
    for (const auto& child : type.children) visit(Datum::take(*child, bytes));
  };
  if (type.kind == Kind::kRecord) return take_one_of_each();
  for (std::int64_t count = 0; (count = take_integer(bytes)) != 0;) {
    if (count < 0) take_integer(bytes);
    if (count == INT64_MIN || std::cmp_greater(std::abs(count), bytes.size())) fail_avro();
    for (count = std::abs(count); count > 0; --count) take_one_of_each();
  }
}

std::unique_ptr<arrow::util::Codec> deflate_codec() {
  arrow::util::GZipCodecOptions options;
  options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  return unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP, options));
}

std::string unpacked_block(std::string_view block, const std::string& codec) {
  constexpr std::int64_t kPiece = 1 << 16;
  if (codec == "null") return std::string(block);
  const auto* start = reinterpret_cast<const std::uint8_t*>(block.data());
  if (codec == "snappy") {
    std::string_view rest = block;
    const std::uint64_t size = take_unsigned(rest);
    if (size > kLargestBlock || block.size() < 4) fail_avro();
    std::string bytes(size, '\0');
    if (!unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY))
             ->Decompress(std::ssize(block) - 4, start, std::ssize(bytes),
                          reinterpret_cast<std::uint8_t*>(bytes.data()))
             .ok())
      fail_avro();
    return bytes;
  }
  if (codec != "deflate" && codec != "zstandard")
    throw BadValue(
        fmt::format("it has the Avro codec {}, which floodmark lacks", excerpt(codec, 40)));
  const auto method = codec == "deflate"
                          ? deflate_codec()
                          : unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD));
  const auto unpacker = unwrap(method->MakeDecompressor());
  std::string bytes;
  for (std::int64_t used = 0; !unpacker->IsFinished();) {
    const std::size_t size = bytes.size();
    bytes.resize(size + kPiece);
    const auto step = unpacker->Decompress(std::ssize(block) - used, start + used, kPiece,
                                           reinterpret_cast<std::uint8_t*>(&bytes[size]));
    if (!step.ok() || size > kLargestBlock ||
        (step->bytes_read + step->bytes_written == 0 && !unpacker->IsFinished()))
      fail_avro();
    used += step->bytes_read;
    bytes.resize(size + step->bytes_written);
  }
  bytes.shrink_to_fit();
  return bytes;
}

}  // namespace

Datum Datum::take(const AvroType& type, std::string_view& bytes) {
  const std::string_view start = bytes;
  switch (type.kind) {
    case Kind::kNull: break;
    case Kind::kBoolean: take_bytes(bytes, 1); break;
    case Kind::kInt:
    case Kind::kLong: take_integer(bytes); break;
    case Kind::kFloat: take_bytes(bytes, sizeof(float)); break;
    case Kind::kDouble: take_bytes(bytes, sizeof(double)); break;
    case Kind::kBytes:
    case Kind::kString: take_bytes(bytes, take_integer(bytes)); break;
    case Kind::kFixed: take_bytes(bytes, type.size); break;
    case Kind::kUnion: {
      const auto branch = static_cast<std::size_t>(take_integer(bytes));
      if (branch >= type.children.size()) fail_avro();
      return take(*type.children[branch], bytes);
    }
    default: take_items(type, bytes, [](const Datum&) {});
  }
  Datum datum;
  datum.type_ = &type;
  datum.bytes_ = start.substr(0, start.size() - bytes.size());
  return datum;
}

std::int64_t Datum::integer() const {
  if (is_null() || (type_->kind != Kind::kInt && type_->kind != Kind::kLong)) fail_avro();
  std::string_view rest = bytes_;
  return take_integer(rest);
}

std::string_view Datum::bytes() const {
  if (is_null()) fail_avro();
  std::string_view rest = bytes_;
  if (type_->kind == Kind::kBytes || type_->kind == Kind::kString) take_integer(rest);
  return rest;
}

std::vector<Datum> Datum::items() const {
  std::vector<Datum> all;
  std::string_view rest = bytes_;
  if (!is_null() && type_->kind < Kind::kArray) fail_avro();
  if (!is_null()) take_items(*type_, rest, [&all](const Datum& item) { all.push_back(item); });
  return all;
}

AvroRecord::AvroRecord(const Datum& record)
    : type_(record.is_null() ? nullptr : &record.type()), fields_(record.items()) {
  if (type_ == nullptr || type_->kind != Kind::kRecord) fail_avro();
}

Datum AvroRecord::operator[](int id) const {
  const auto found = std::ranges::find(type_->ids, id);
  return found == type_->ids.end() ? Datum() : fields_[found - type_->ids.begin()];
}

AvroFile::AvroFile(std::string_view bytes) {
  if (take_bytes(bytes, kAvroMagic.size()) != kAvroMagic) fail_avro();
  NamedTypes named;
  const auto texts = parse_avro_type({{"type", "map"}, {"values", "bytes"}}, named, 0);
  const std::vector<Datum> pairs = Datum::take(*texts, bytes).items();
  for (std::size_t i = 0; i < pairs.size(); i += 2)
    header[std::string(pairs[i].bytes())] = pairs[i + 1].bytes();
  const std::string_view sync = take_bytes(bytes, kSyncBytes);
  try {
    type_ = parse_avro_type(Json::parse(header["avro.schema"]), named, 0);
  } catch (const Json::exception&) {
    fail_avro();
  }
  while (!bytes.empty()) {
    std::int64_t count = take_integer(bytes);
    std::string_view block = blocks_.emplace_back(
        unpacked_block(take_bytes(bytes, take_integer(bytes)),
                       header.contains("avro.codec") ? header.at("avro.codec") : "null"));
    if (take_bytes(bytes, kSyncBytes) != sync || std::cmp_greater(count, block.size())) fail_avro();
    for (; count > 0; --count) records.push_back(Datum::take(*type_, block));
    if (!block.empty()) fail_avro();
  }
}

AvroBytes& AvroBytes::integer(std::int64_t value) {
  auto zigzag = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) bytes += static_cast<char>(zigzag | 0x80);
  bytes += static_cast<char>(zigzag);
  return *this;
}

AvroBytes& AvroBytes::text(std::string_view value) { return integer(std::ssize(value)).raw(value); }

AvroBytes& AvroBytes::raw(std::string_view encoded) {
  bytes += encoded;
  return *this;
}

AvroBytes& AvroBytes::array(const Names& encoded_items) {
  if (!encoded_items.empty()) integer(std::ssize(encoded_items)).raw(join(encoded_items, ""));
  return integer(0);
}

std::string avro_file(const Json& schema, std::map<std::string, std::string> header,
                      const Names& records) {
  header["avro.schema"] = schema.dump();
  header["avro.codec"] = "deflate";
  Names pairs;
  for (const auto& [name, value] : header)
    pairs.push_back(AvroBytes().text(name).text(value).bytes);
  const std::string sync = from_hex(random_id());
  AvroBytes file;
  file.raw(kAvroMagic).array(pairs).raw(sync);
  if (records.empty()) return file.bytes;
  const std::string block = join(records, "");
  const auto codec = deflate_codec();
  const auto* start = reinterpret_cast<const std::uint8_t*>(block.data());
  std::string packed(codec->MaxCompressedLen(std::ssize(block), start), '\0');
  packed.resize(unwrap(codec->Compress(std::ssize(block), start, std::ssize(packed),
                                       reinterpret_cast<std::uint8_t*>(packed.data()))));
  return file.integer(std::ssize(records)).text(packed).raw(sync).bytes;
}

}  // namespace floodmark::iceberg
