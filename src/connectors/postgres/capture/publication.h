// The publication that tells PostgreSQL which tables' changes to send.
#pragma once

#include "connectors/postgres/capture/table_facts.h"

namespace floodmark::postgres {

class Publication {
 public:
  // floodmark never creates or alters a publication that `is_given` by the user.
  Publication(Session& session, std::string name, bool is_given)
      : session_(session), name_(std::move(name)), is_given_(is_given) {}

  const std::string& name() const { return name_; }
  // Returns each thing that keeps it from being used or created, with the statement that helps.
  Names missing_rights() const;
  std::vector<LoggedTable> examine(const std::vector<TableName>& tables) const;
  std::vector<TableName> tables() const;
  // Returns the destination that floodmark made it for, or nothing if floodmark did not make it.
  std::optional<std::string> destination() const;

  void publish(const std::vector<TableName>& wanted, const std::string& slot,
               const std::string& destination);
  void drop();

 private:
  std::string obstacle(const CaptureFacts& facts, const LoggedTable& table) const;
  std::string refusal(const CaptureFacts& facts, const LoggedTable& table) const;
  void write(const Names& statements);

  Session& session_;
  std::string name_;
  bool is_given_;
};

// Maps the slot of each publication that floodmark made to its destination.
std::map<std::string, std::string> published_slots(Session& session);
std::string publication_for(const std::string& slot);

}  // namespace floodmark::postgres
