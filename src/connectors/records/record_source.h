#pragma once

#include "core/source.h"
#include "floodmark/context.h"

namespace floodmark::records {

// A Source that knows no SQL. The items of its queries are columns, perhaps renamed with AS.
class RecordSource : public Source {
 public:
  RecordSource(Context context, std::string location, Relation relation)
      : context_(std::move(context)),
        location_(std::move(location)),
        relation_(std::move(relation)) {}

  std::string location() const override { return location_; }
  const Relation& relation() const override { return relation_; }
  Schema schema(const Query& query) override;

  std::vector<OpenWriter> open_writers() override { return {}; }
  std::string late_commit_risk(const Cursor& /*cursor*/) override { return ""; }
  void begin_snapshot(Completeness /*completeness*/) override {}
  void end_snapshot() override {}
  std::unique_ptr<Source> fork() override { return nullptr; }

 protected:
  const Context& context() const { return context_; }
  // The column that each of the result's comes from.
  Names fields_of(const Query& query) const;
  // Refuses a name that is none of columns().
  const Column& column_named(const std::string& name) const;
  // Refuses what no such source can render.
  virtual void check_query(const Query& query) const;

 private:
  Context context_;
  std::string location_;
  Relation relation_;
};

// For Connector::table_for and name_elsewhere, where a dot is a part of the name.
std::string whole_name(const std::string& typed, std::string_view system);
std::string without_dots(const std::string& typed);

}  // namespace floodmark::records
