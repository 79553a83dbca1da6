// What a run remembers of a topic beside its offsets. docs/kafka.md describes the format.
#pragma once

#include "connectors/kafka/keyed_messages.h"

namespace floodmark::kafka {

struct TopicState {
  struct Stamp {
    std::int64_t offset = -1;
    std::int64_t timestamp = 0;
  };

  std::string topic_id;
  std::string fields;
  // Of the last message read from each partition. Another at its offset shows a rewritten log.
  std::map<std::int32_t, Stamp> last;
  Names key;
  std::optional<KeyAgreement> agreement;  // For that key.

  static TopicState parse(const std::string& text);
  std::string text() const;
};

}  // namespace floodmark::kafka
