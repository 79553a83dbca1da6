#include "connectors/libsql/pipeline.h"

#include <arrow/util/base64.h>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::libsql {
namespace {

using Json = nlohmann::json;

Json execute_request(const std::string& sql) {
  return {{"type", "execute"}, {"stmt", {{"sql", sql}}}};
}

// `bytes` holds what the result points at.
sqlite::Stored stored_of(const Json& value, std::string& bytes) {
  const auto& type = value.at("type").get_ref<const std::string&>();
  if (type == "null") return {};
  if (type == "integer")
    return {.storage = SQLITE_INTEGER,
            .integer = parse_integer(value.at("value").get_ref<const std::string&>())};
  if (type == "text")
    return {.storage = SQLITE_TEXT, .bytes = value.at("value").get_ref<const std::string&>()};
  if (type == "float") {
    if (!value.at("value").is_number())
      throw BadValue("it is infinite, which libSQL's protocol cannot carry");
    return {.storage = SQLITE_FLOAT, .real = value.at("value")};
  }
  std::string padded = value.at("base64");
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  bytes = unwrap(arrow::Result<std::string>(arrow::util::base64_decode(padded)));
  return {.storage = SQLITE_BLOB, .bytes = bytes};
}

Outcome outcome_of(const Json& result) {
  Outcome outcome;
  const auto text = [](const Json& column, const char* name) {
    return column.contains(name) && column.at(name).is_string() ? column.at(name).get<std::string>()
                                                                : "";
  };
  for (const Json& column : result.at("cols"))
    outcome.columns.push_back({text(column, "name"), sqlite::parse_type(text(column, "decltype"))});
  std::string bytes;
  for (const Json& cells : result.at("rows")) {
    Row& row = outcome.rows.emplace_back();
    for (const Json& cell : cells) {
      const sqlite::Stored value = stored_of(cell, bytes);
      row.push_back(value.storage == SQLITE_NULL ? std::nullopt
                                                 : std::optional(sqlite::value_text(value)));
    }
  }
  return outcome;
}

void post(http::Client& client, const std::string& path, const Json& body,
          http::Client::Repeat repeat = http::Client::Repeat::kSafe) {
  client.start(path, {}, body.dump(), "application/json", repeat);
}

void post_close(http::Client& client, const Json& baton) {
  post(client, "/v2/pipeline",
       {{"baton", baton}, {"requests", Json::array({{{"type", "close"}}})}});
}

// The protocol has no way to ask about a statement, so this only learns that the server answers.
http::Activity activity(http::Client& second) {
  post_close(second, nullptr);
  const bool is_from_gateway = second.await_status() >= 502;
  return is_from_gateway ? http::Activity::kNone : http::Activity::kPossible;
}

}  // namespace

// Holds what the readers of the two kinds of reply share.
class Pipeline::Stream : public BatchStream {
 public:
  Stream(Pipeline& pipeline, WireSchema columns, sqlite::ValueWatcher watcher)
      : pipeline_(pipeline),
        columns_(std::move(columns)),
        watcher_(std::move(watcher)),
        batch_(columns_) {}

  void interrupt() override { pipeline_.client_.interrupt(); }

 protected:
  void append_row(const Json& cells) {
    if (cells.size() != columns_.size()) fail_changed_columns();
    std::string bytes;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      try {
        sqlite::append_value(batch_.column(i), columns_[i].transport,
                             sqlite::watched(watcher_, i, stored_of(cells[i], bytes)));
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  Pipeline& pipeline_;
  WireSchema columns_;
  sqlite::ValueWatcher watcher_;
  BatchBuilder batch_;
  bool ended_ = false;
};

// Reads a /v3/cursor reply, which is a line that names the session, then a line for each entry.
class Pipeline::CursorStream : public Stream {
 public:
  using Stream::Stream;

  Batch next() override {
    while (!ended_ && !batch_.full()) take(next_entry());
    return batch_.finish();
  }

 private:
  Json next_entry() {
    Json entry = Json::parse(pipeline_.client_.next_line().value_or(""), nullptr, false);
    if (!entry.is_object())
      pipeline_.client_.fail_with("the reply ended early.", Persistence::kTransient);
    return entry;
  }

  void take(const Json& entry) {
    const std::string type = entry.value("type", "");
    if (type == "row") return append_row(entry.at("row"));
    if (type == "error" || type == "step_error") pipeline_.fail_with(entry.at("error"));
    if (type == "step_begin" && entry.at("cols").size() != columns_.size()) fail_changed_columns();
    if (type != "step_end") return;
    ended_ = true;
    pipeline_.client_.rest();
    pipeline_.close(head_);
  }

  Json head_ = next_entry();
};

// Cuts the rows out of the reply of /v2/pipeline as it arrives, and checks what is left at its end.
class Pipeline::RowStream : public Stream {
 public:
  using Stream::Stream;

  Batch next() override {
    while (!ended_ && !batch_.full()) {
      const std::string piece = pipeline_.client_.next();
      ended_ = piece.empty();
      for (const char c : piece) take(c);
      if (ended_ && outcome_of(pipeline_.result_in(envelope_)).columns.size() != columns_.size())
        fail_changed_columns();
    }
    return batch_.finish();
  }

 private:
  // In {"results":[{"response":{"result":{"rows":[[...]]}}}]}, only rows are arrays this deep.
  static constexpr int kRowDepth = 6;

  void take(char c) {
    const bool is_syntax = !in_string_;
    in_string_ = in_string_ ? escaped_ || c != '"' : c == '"';
    escaped_ = !is_syntax && !escaped_ && c == '\\';
    if (is_syntax && c == '[' && depth_ == kRowDepth) in_row_ = true;
    if (is_syntax)
      depth_ += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    if (!in_row_) {
      if (!is_syntax || c != ',' || depth_ != kRowDepth || trim(envelope_).back() != '[')
        envelope_ += c;
      return;
    }
    row_ += c;
    if (depth_ > kRowDepth) return;
    append_row(Json::parse(std::exchange(row_, {})));
    in_row_ = false;
  }

  std::string envelope_;
  std::string row_;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool in_row_ = false;
};

Pipeline::Pipeline(const http::Server& server, const Context& context, ErrorKind kind)
    : location_("libsql://" + server.endpoint.text()),
      kind_(kind),
      client_(server, context, kind, location_) {
  client_.on_silence(activity);
}

void Pipeline::send(const Json& request) {
  const auto repeat =
      kind_ == ErrorKind::kSource ? http::Client::Repeat::kSafe : http::Client::Repeat::kNever;
  post(client_, "/v2/pipeline", {{"baton", nullptr}, {"requests", Json::array({request})}}, repeat);
}

// This is a separate request, since a server with no sessions does not know "close".
void Pipeline::close(const Json& reply) {
  if (!reply.contains("baton") || !reply.at("baton").is_string()) return;
  post_close(client_, reply.at("baton"));
  client_.rest();
}

Json Pipeline::result_in(const std::string& reply) {
  Json json = Json::parse(reply, nullptr, false);
  if (client_.status() != 200 || !json.contains("results")) client_.fail_with(reply);
  close(json);
  Json& first = json.at("results").at(0);
  if (first.at("type") != "ok") fail_with(first.at("error"));
  return std::move(first.at("response").at("result"));
}

void Pipeline::fail_with(const Json& error) const {
  const std::string message = error.value("message", error.dump());
  const std::string said = lower(message);
  if (contains(said, "database is locked") || contains(said, "sqlite_busy"))
    throw Error(ErrorKind::kBusy, location_ + ": " + message, Persistence::kTransient);
  fail(contains(said, "constraint") ? ErrorKind::kData : kind_, "{}: {}{}", location_, message,
       contains(said, "too large") ? ". Upgrade the server, or read less at a time with --step."
                                   : "");
}

Outcome Pipeline::run(const std::string& sql) {
  send(execute_request(sql));
  return outcome_of(result_in(client_.rest()));
}

Outcome Pipeline::run_together(const Names& statements, Ending ending) {
  Json steps = Json::array({{{"stmt", {{"sql", "BEGIN IMMEDIATE"}}}}});
  const auto last_was_ok = [&steps] { return Json{{"type", "ok"}, {"step", steps.size() - 1}}; };
  for (const std::string& sql : statements)
    steps.push_back({{"condition", last_was_ok()}, {"stmt", {{"sql", sql}}}});
  steps.push_back({{"condition", last_was_ok()},
                   {"stmt", {{"sql", ending == Ending::kCommit ? "COMMIT" : "ROLLBACK"}}}});
  const Json failed = {
      {"type", "and"},
      {"conds", {{{"type", "ok"}, {"step", 0}}, {{"type", "not"}, {"cond", last_was_ok()}}}}};
  steps.push_back({{"condition", failed}, {"stmt", {{"sql", "ROLLBACK"}}}});
  send({{"type", "batch"}, {"batch", {{"steps", steps}}}});
  const Json result = result_in(client_.rest());
  for (const Json& error : result.at("step_errors")) {
    if (!error.is_null()) fail_with(error);
  }
  if (result.at("step_results").at(statements.size() + 1).is_null())
    client_.fail_with("the server left a transaction unfinished.");
  return outcome_of(result.at("step_results").at(statements.size()));
}

std::unique_ptr<BatchStream> Pipeline::read(const std::string& sql, const WireSchema& columns,
                                            sqlite::ValueWatcher watcher) {
  if (has_cursors_) {
    const Json step = {{"stmt", {{"sql", sql}}}};
    post(client_, "/v3/cursor", {{"baton", nullptr}, {"batch", {{"steps", Json::array({step})}}}});
    const long status = client_.await_status();
    if (status == 200) return std::make_unique<CursorStream>(*this, columns, std::move(watcher));
    if (status != 404 && status != 405 && status != 501) client_.fail_with(client_.rest());
    has_cursors_ = false;
  }
  send(execute_request(sql));
  return std::make_unique<RowStream>(*this, columns, std::move(watcher));
}

}  // namespace floodmark::libsql
