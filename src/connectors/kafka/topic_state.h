// The state that is stored beside a topic's offsets. docs/kafka.md describes the format.
#pragma once

#include "connectors/kafka/keyed_messages.h"

namespace floodmark::kafka {

struct TopicState {
  struct Position {
    std::int64_t offset = -1;
    std::int64_t timestamp = 0;
  };

  std::string topic_id;
  std::string fields;
  // If a partition later has another message at this offset, its log was rewritten.
  std::map<std::int32_t, Position> last;
  Names key;
  std::optional<KeyMatch> key_match;  // This holds only for `key`.

  static TopicState parse(const std::string& text);
  std::string text() const;
};

}  // namespace floodmark::kafka
