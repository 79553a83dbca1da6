#include "web/records.h"

namespace floodmark::web {

void Records::add(const Names& records, const Reply& reply) {
  const std::string lines = records.empty() ? "" : join(records, "\n") + "\n";
  const std::scoped_lock lock(mutex_);
  spool_.append(lines);
  count_ += std::ssize(records);
  asked_at_ = std::min(reply.asked_at, asked_at_.value_or(reply.asked_at));
  if (context_.on_progress) context_.on_progress(count_);
}

void Records::add(const Page& page) {
  Names records(page.records.size());
  std::ranges::transform(page.records, records.begin(), as_object);
  add(records, page.reply);
}

void Records::note_cursor(const JsonText& value) {
  const std::scoped_lock lock(mutex_);
  if (value.json().size() >= cursor_example_.size()) cursor_example_ = value.json();
  if (!value.is_string() || !Instant::try_parse(value.text()))
    greatest_number_ = std::max(greatest_number_, Decimal::try_parse(value.text()));
}

files::Input Records::input(std::string name) const {
  return {std::move(name), [this] { return spool_.open(); }, context_};
}

std::string as_object(const JsonText& record) {
  std::string object(record.is_object() ? record.json() : "{}");
  if (!record.is_object()) add_member(object, "value", record.json());
  return object;
}

}  // namespace floodmark::web
