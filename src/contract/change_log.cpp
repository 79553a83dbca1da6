#include "contract/change_log.h"

#include "base/failure.h"
#include "contract/connector.h"

namespace floodmark {

void fail_damaged_place() {
  fail(ErrorKind::kDestination,
       "the table's stored definition or place in the log is damaged. Forget it with floodmark "
       "state reset.");
}

std::unique_ptr<Source> ChangeLog::open_source(Connector& connector, const Relation& relation) {
  return connector.open_source(relation);
}

}  // namespace floodmark
