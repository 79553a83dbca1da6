// A mask as the user gave it: which algorithm, what it promises, and the type that it gives.
// docs/masks.md describes each.
#pragma once

#include <memory>
#include <unordered_map>

#include "data/batch.h"

namespace floodmark {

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
    kNone,  // Says that a column which was hidden is now meant to be loaded as it is.
  };
  using Numbers = std::unordered_map<std::string, std::int64_t>;

  Algorithm algorithm = Algorithm::kRedact;
  std::string parameter;  // With its default. hmac's is secret; uuid's is drawn for the run.
  // What sequential has given out. Copies share it, and it does not travel to other processes.
  std::shared_ptr<Numbers> numbers = std::make_shared<Numbers>();

  // "column:algorithm[:parameter]". No refusal repeats the parameter.
  static std::pair<std::string, Mask> parse(std::string_view text);

  std::string_view name() const;
  // Whether a value is masked alike in every run, and whether different values stay different.
  bool is_stable() const;
  bool keeps_apart() const { return algorithm <= Algorithm::kHmac; }
  // Whether it works on a value's text, whatever its type.
  bool takes_text() const { return algorithm < Algorithm::kRandom; }
  // Tells masks apart that give different values. It holds no key.
  std::string signature() const;
  // Refuses a type that it cannot mask.
  Type result_type(const Column& column) const;
};

}  // namespace floodmark
