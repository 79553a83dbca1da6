// Puts a value of the server's into a batch. A SELECT and the log share this, and so agree.
#pragma once

#include <mysql.h>

#include "connectors/mysql/client/settings.h"
#include "data/cells.h"
#include "floodmark/context.h"

namespace floodmark::mysql {

// The client library puts one column of each fetched row here.
struct Slot {
  enum class Form : std::uint8_t {
    kSigned,
    kUnsigned,
    kBits,
    kSingle,
    kDouble,
    kDateTime,
    kTimeOfDay,
    kVector,
    kBytes
  };

  Form form = Form::kBytes;
  union {
    std::int64_t integer;
    float single;
    double floating;
    MYSQL_TIME time;
  } value{};
  std::string bytes = std::string(256, '\0');
  unsigned long length = 0;
  my_bool is_null = 0;
  std::int64_t zero_dates = 0;
};

// `bytes` is the value, if the slot's form has any. `found` is the server's type. Throws BadValue.
void append_slot(ColumnBuilder& column, Slot& slot, std::string_view bytes, const Type& found,
                 const ReadOptions& options);
void warn_of_zero_dates(std::vector<Slot>& slots, const WireSchema& columns,
                        const Context& context);

}  // namespace floodmark::mysql
