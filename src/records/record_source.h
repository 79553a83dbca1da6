#pragma once

#include "contract/source.h"
#include "floodmark/context.h"

namespace floodmark::records {

// This Source knows no SQL. The items of its queries are columns, perhaps renamed with AS.
class RecordSource : public Source {
 public:
  RecordSource(Context context, SourceInfo info)
      : Source(std::move(info)), context_(std::move(context)) {
    info_.takes_sql = false;
    info_.names_follow_rows = true;
  }

  Schema schema(const Query& query) override;
  std::unique_ptr<ReadSnapshot> begin(Completeness /*completeness*/) override {
    return std::make_unique<PlainReads>(std::bind_front(&RecordSource::read, this));
  }

 protected:
  virtual std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) = 0;
  // Refuses what a source without SQL cannot do.
  virtual void check_query(const Query& query) const;

  const Context& context() const { return context_; }
  const Relation& relation() const { return info_.relation; }
  // Returns the source column of each column of the query's result.
  Names fields_of(const Query& query) const;
  // Refuses a name that is none of columns().
  const Column& column_named(const std::string& name) const;

 private:
  Context context_;
};

// These implement Connector::table_for and default_dest_table where a name may hold a dot.
std::string whole_name(const std::string& typed, std::string_view system);
std::string without_dots(const std::string& typed);

}  // namespace floodmark::records
