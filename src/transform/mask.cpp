#include "transform/mask.h"

#include <set>
#include "base/failure.h"
#include "base/uri.h"
#include "data/number_text.h"
#include "transform/masked_values.h"

namespace floodmark {
namespace {

// These are in the order of the enum, with an alias of sha256 in the place of kFields.
constexpr std::array<std::string_view, 23> kNames = {
    "sha256",      "md5",        "hmac",       "redact",       "email", "phone",
    "credit_card", "ssn",        "partial",    "first_letter", "stars", "fixed",
    "uuid",        "sequential", "random",     "round",        "range", "noise",
    "date_shift",  "year_only",  "month_year", "none",         "hash"};

std::string whole_number(const std::string& given, const char* fallback, std::int64_t least,
                         std::int64_t most) {
  if (given.empty()) return fallback;
  const auto number = try_parse_integer(given);
  if (!number || *number < least || *number > most)
    refuse("its parameter must be a whole number from {} to {}.", least, most);
  return std::to_string(*number);
}

std::string parameter_of(Mask::Algorithm algorithm, const std::string& given) {
  using enum Mask::Algorithm;
  constexpr std::int64_t kLargestStep = 1'000'000'000'000'000;
  constexpr std::int64_t kMaxDays = 100'000;
  switch (algorithm) {
    case kHmac:
      if (const std::string key = expand_variables(given, "its key"); !key.empty()) return key;
      refuse("hmac needs a key. Write column:hmac:${{VARIABLE}}, in single quotes.");
    case kFixed: return given.empty() ? "MASKED" : given;
    case kPartial: return whole_number(given, "2", 0, 1000);
    case kRound: return whole_number(given, "10", 1, kLargestStep);
    case kRange: return whole_number(given, "100", 1, kLargestStep);
    case kDateShift: return whole_number(given, "30", 1, kMaxDays);
    case kNoise:
      if (given.empty()) return "0.1";
      if (const auto level = try_parse_double(given); level && *level > 0 && *level <= 100)
        return float_text(*level);
      refuse("its parameter must be a fraction above 0, such as 0.1.");
    default:
      if (!given.empty()) refuse("it takes no parameter.");
      return algorithm == kUuid ? random_id() : "";
  }
}

// Without this check, a second mask would be read as part of the first one's column or parameter.
bool holds_two_masks(std::string_view text) {
  return std::ranges::count_if(split(text, ','), [](const std::string& piece) {
           const Names parts = split(piece, ':');
           return parts.size() > 1 &&
                  std::ranges::find(kNames, lower(trim(parts[1]))) != kNames.end();
         }) > 1;
}

Type number_type(const Type& type, int scale) {
  if (type.kind == kInteger) return Type::integer(64);
  if (type.kind == kFloat) return Type::floating(64);
  return Type::decimal(kMaxFixedDecimalDigits, scale);
}

// A map becomes JSON, since one of its values may get another type than the others.
Type with_masked_field(const Column& column, std::span<const std::string> path,
                       const std::optional<Mask>& mask) {
  const Type& type = column.type;
  if (type.kind == kList)
    return Type::list(with_masked_field({column.name, type.children[0].type}, path, mask));
  if (type.kind == kText) return Type::of(kText);
  if (type.kind != kStruct) {
    Type json = type.kind == kJson ? Type{.kind = kJson, .native = type.native} : Type::of(kJson);
    json.native.name = "masked";
    json.native.reach = NativeType::Reach::kLocal;
    return json;
  }
  Schema fields;
  for (const auto& [name, child] : type.children) {
    const Column field{column.name + "." + name, child};
    if (!equal_folded(name, path[0])) {
      fields.push_back({name, child});
    } else if (path.size() > 1 || mask) {
      fields.push_back({name, path.size() > 1 ? with_masked_field(field, path.subspan(1), mask)
                                              : mask->result_type(field)});
    }
  }
  return Type::structure(std::move(fields));
}

}  // namespace

// A column's name and a parameter may both hold colons, so the algorithm's name divides them.
std::pair<std::string, Mask> Mask::parse(std::string_view text) {
  if (holds_two_masks(text))
    refuse(
        "--mask takes one mask. Repeat the flag for each column; in Python or Spark, give a list.");
  const Names parts = split(text, ':');
  for (auto part = parts.begin() + 1; part < parts.end(); ++part) {
    const auto* const name = std::ranges::find(kNames, lower(*part));
    if (name == kNames.end()) continue;
    const std::string column = join({parts.begin(), part}, ":");
    const auto algorithm =
        *name == "hash" ? Algorithm::kSha256 : static_cast<Algorithm>(name - kNames.begin());
    try {
      return {column, {algorithm, parameter_of(algorithm, join({part + 1, parts.end()}, ":"))}};
    } catch (const Error& error) {
      refuse("--mask {}:{}: {}", parts[0], *name, error.what());
    }
  }
  const Names known(kNames.begin(), kNames.end());
  refuse("--mask names no known algorithm.{} Write column:algorithm[:parameter], with one of: {}.",
         parts.size() > 1 ? suggestion(parts[1], known) : "", join(known));
}

std::string_view Mask::name() const {
  return algorithm == Algorithm::kFields ? "on its fields"
                                         : kNames.at(static_cast<std::size_t>(algorithm));
}

bool Mask::is_stable() const {
  using enum Mask::Algorithm;
  return algorithm != kUuid && algorithm != kSequential && algorithm != kRandom &&
         algorithm != kNoise && algorithm != kDateShift &&
         std::ranges::all_of(
             fields, [](const FieldMask& field) { return !field.mask || field.mask->is_stable(); });
}

bool Mask::counts() const {
  return algorithm == Algorithm::kSequential ||
         std::ranges::any_of(
             fields, [](const FieldMask& field) { return field.mask && field.mask->counts(); });
}

std::string Mask::signature() const {
  std::set<std::string> parts;
  for (const FieldMask& field : fields)
    parts.insert(join(field.path, ".") + ":" + field.signature());
  if (!parts.empty()) return fmt::format("{{{}}}", fmt::join(parts, ", "));
  if (algorithm == Algorithm::kHmac)
    return "hmac:" + to_hex(hmac_sha256(parameter, "floodmark")).substr(0, 8);
  return parameter.empty() || algorithm == Algorithm::kUuid
             ? std::string(name())
             : fmt::format("{}:{}", name(), parameter);
}

Type Mask::result_type(const Column& column) const {
  using enum Mask::Algorithm;
  const Type& type = column.type;
  if (algorithm == kFields) {
    Column result = column;
    for (const auto& [path, mask] : fields) result.type = with_masked_field(result, path, mask);
    return result.type;
  }
  const bool is_time = type.is_dated();
  const bool needs_time = algorithm >= kDateShift;
  if (algorithm > kRandom && type.kind != kText && type.kind != kUntyped &&
      !(needs_time ? is_time : type.is_number())) {
    refuse(
        "the mask {} is for {}, and column \"{}\" is {}. Choose another, or convert the column "
        "with --columns.",
        name(), needs_time ? "dates and timestamps" : "numbers", column.name,
        type.native.name.empty() ? to_string(type) : type.native.name);
  }
  Type varied =
      type.kind == kInteger || (type.kind == kDecimal && type.size > 0 && !has_text_layout(type))
          ? number_type(type, type.scale)
          : Type::floating(64);
  switch (algorithm) {
    case kSequential:
    case kYearOnly: return Type::integer(64);
    case kRound: return number_type(type, 0);
    case kNoise: return varied;
    case kRandom: return type.is_number() ? varied : Type::of(kText);
    case kDateShift: return is_time ? Type{type.kind, type.size} : Type::of(kText);
    default: return Type::of(kText);
  }
}

}  // namespace floodmark
