// A mask as the user gave it: which algorithm, what it promises, and the type that it gives.
// docs/masks.md describes each.
#pragma once

#include <memory>
#include <unordered_map>

#include "data/batch.h"

namespace floodmark {

struct FieldMask;

struct Mask {
  enum class Algorithm : std::uint8_t {
    kSha256,
    kMd5,
    kHmac,
    kRedact,
    kEmail,
    kPhone,
    kCreditCard,
    kSsn,
    kPartial,
    kFirstLetter,
    kStars,
    kFixed,
    kUuid,
    kSequential,
    kRandom,
    kRound,
    kRange,
    kNoise,
    kDateShift,
    kYearOnly,
    kMonthYear,
    kNone,    // Confirms that a column that was hidden may now be loaded unmasked.
    kFields,  // Masks or removes fields inside a struct, a map or JSON.
  };
  using Numbers = std::unordered_map<std::string, std::int64_t>;

  Algorithm algorithm = Algorithm::kRedact;
  std::string parameter;  // Has its default filled in. hmac's is secret, and uuid's is random.
  // Holds the numbers that sequential has assigned. Copies share them, but other processes do not.
  std::shared_ptr<Numbers> numbers = std::make_shared<Numbers>();
  std::vector<FieldMask> fields;

  // Parses "column:algorithm[:parameter]". No refusal repeats the parameter.
  static std::pair<std::string, Mask> parse(std::string_view text);

  std::string_view name() const;
  // Whether a value is masked alike in every run, and whether distinct values stay distinct.
  bool is_stable() const;
  bool keeps_apart() const { return algorithm <= Algorithm::kHmac; }
  // Whether it is sequential, or has a field that is.
  bool counts() const;
  // Whether it works on a value's text, whatever its type.
  bool takes_text() const { return algorithm < Algorithm::kRandom; }
  // Returns a text that differs for masks that give different values. It holds no key.
  // For kFields, it begins with a brace.
  std::string signature() const;
  // Refuses a type that it cannot mask.
  Type result_type(const Column& column) const;
};

// Its path leads through every element of a list, and ignores letter case.
struct FieldMask {
  Names path;
  std::optional<Mask> mask;  // Empty if the field is removed.

  std::string signature() const { return mask ? mask->signature() : "excluded"; }
};

}  // namespace floodmark
