#include "base/failure.h"
#include "floodmark/hwm.h"

namespace floodmark {

void HwmStore::check_unchanged(const std::string& name, const std::optional<Hwm>& stored,
                               const std::optional<Value>& expected) {
  const std::optional<Value> found = stored ? stored->value : std::nullopt;
  if (found == expected) return;
  fail(ErrorKind::kBusy,
       "the mark {} was not saved: it was {} when it was read, and someone has since made it {}.",
       name, expected ? expected->text() : "unset", found ? found->text() : "unset");
}

std::optional<Hwm> MemoryHwmStore::get(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = marks_.find(name);
  return found == marks_.end() ? std::nullopt : std::optional(found->second);
}

void MemoryHwmStore::save(const Hwm& mark, const std::optional<Value>& expected) {
  const std::scoped_lock lock(mutex_);
  const auto found = marks_.find(mark.name);
  check_unchanged(mark.name, found == marks_.end() ? std::nullopt : std::optional(found->second),
                  expected);
  Hwm& saved = marks_[mark.name] = mark;
  if (mark.value) saved.kind = mark.value->kind();
}

}  // namespace floodmark
