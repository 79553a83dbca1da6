#include "options/flags.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "base/uri.h"
#include "data/number_text.h"
#include "transform/mask.h"

namespace floodmark::options {
namespace {

// A type such as map<text,int> has commas outside round brackets.
Names split_types(const std::string& value) {
  Names items;
  for (const std::string& piece : split_list(value)) {
    const bool is_open =
        !items.empty() &&
        std::ranges::count(items.back(), '<') > std::ranges::count(items.back(), '>') &&
        items.back().rfind('<') > items.back().find(':');
    is_open ? void(items.back() += "," + piece) : items.push_back(piece);
  }
  return items;
}

// A name may hold colons, and so may a type, inside its brackets.
std::size_t type_colon(const std::string& item) {
  for (auto colon = item.rfind(':'); colon != std::string::npos && colon > 0;
       colon = item.rfind(':', colon - 1)) {
    const auto count = [&](char c) { return std::ranges::count(item.substr(colon), c); };
    if (count('(') == count(')') && count('<') == count('>')) return colon;
  }
  return item.rfind(':');
}

Setter column_types(std::map<std::string, std::string>& target) {
  return [&target](const std::string& value) {
    for (const std::string& item : split_types(value)) {
      const auto colon = type_colon(item);
      if (colon == std::string::npos)
        refuse("'{}' has no type. Write name:type, as in amount:decimal(12,2).", item);
      target[item.substr(0, colon)] = item.substr(colon + 1);
    }
  };
}

// An old name may hold commas and colons, and a new one neither.
Setter renames(std::map<std::string, std::string>& target) {
  return [&target](const std::string& value) {
    std::string item;
    for (const std::string& piece : split(value, ',')) {
      const auto colon = (item += piece).rfind(':');
      if (colon == std::string::npos) {
        item += ',';
        continue;
      }
      const std::string name(trim(item.substr(colon + 1)));
      if (name.empty() || !target.emplace(item.substr(0, colon), name).second)
        refuse("'{}' has no new name, or names a column a second time.", item);
      item.clear();
    }
    if (!item.empty()) refuse("'{}' has no new name. Write old:new.", value);
  };
}

Setter naming(SchemaNaming& target) {
  return [&target](const std::string& value) {
    const bool direct =
        choose("value", value,
               std::array<std::string_view, 3>{"direct", "snake_case", "default"}) == 0;
    target = direct ? SchemaNaming::kDirect : SchemaNaming::kSnakeCase;
  };
}

Setter duration(std::chrono::milliseconds& target) {
  return [&target](const std::string& value) {
    const Step step = Step::parse(value);
    const double millis = std::stod(step.amount()) * (step.is_duration() ? 0.001 : 1000);
    if (millis < 0 || millis > 1e12) refuse("'{}' is out of range.", value);
    target = std::chrono::milliseconds(static_cast<std::int64_t>(millis));
  };
}

Setter size(std::int64_t& target) {
  return [&target](const std::string& value) {
    constexpr std::string_view kUnits = "mgt";
    const std::size_t digits = std::min(value.find_first_not_of("0123456789."), value.size());
    const std::string unit = lower(trim(value.substr(digits)));
    const std::size_t power = unit.empty() ? std::string::npos : kUnits.find(unit[0]);
    const auto number = Decimal::try_parse(value.substr(0, digits));
    if (!number || number->whole_digits() > 6 || power == std::string::npos ||
        !contains(Names{"", "b", "ib"}, unit.substr(1)))
      refuse("'{}' is not a size. Write it like 512MB or 4GB.", value);
    target = static_cast<std::int64_t>(std::stod(value.substr(0, digits)) *
                                       static_cast<double>(std::int64_t{1} << (20 + 10 * power)));
    if (target < std::int64_t{32} << 20) refuse("DuckDB needs at least 32MB.");
  };
}

InRunFile as_uri(const char* name) {
  return {.expands_itself = [](const std::string&) { return true; },
          .check = [name](const std::string& value) { expand_variables(value, name); }};
}

// Masks add up, so that a table's own do not unmask the columns of the defaults.
Flag mask_flag(Names& masks) {
  return with(
      {.takes_map = true,
       .adds_up = true,
       .expands_itself = [](const std::string& value) { return contains(lower(value), "hmac:"); },
       .check = [](const std::string& value) { Mask::parse(value); }},
      {"mask", "COLUMN:MASK",
       "Mask a column, as in email:hash, card:credit_card or salary:round:1000",
       [&masks](const std::string& value) { masks.push_back(value); }, kRepeatable});
}

}  // namespace

std::int64_t parse_count(const std::string& value) {
  const auto number = try_parse_integer(value);
  if (!number || *number < 0) refuse("'{}' is not a whole number of 0 or more.", value);
  return *number;
}

Setter list(Names& target) {
  return [&target](const std::string& value) {
    std::ranges::copy(split_list(value), std::back_inserter(target));
  };
}

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Flags grouped(const std::string& group, Flags flags) {
  for (Flag& flag : flags) flag.group = group;
  return flags;
}

Setter turn_on(bool& target) {
  return [&target](const std::string&) { target = true; };
}

Flag dest_uri_flag(std::string& target) {
  return with(as_uri("dest-uri"),
              {"dest-uri", "URI", fmt::format("The destination (default: {})", kDefaultDestUri),
               text(target), kOptional, "DESTINATION_URI"});
}

Flag with(InRunFile in_file, Flag flag) {
  flag.in_file = std::move(in_file);
  return flag;
}

Flag source_uri_flag(std::string& target) {
  return with(as_uri("source-uri"),
              {"source-uri", "URI",
               "The source, such as postgresql://host/shop, postgresql+cdc://host/shop, "
               "sqlite:///shop.db, file://*.csv or "
               "s3://bucket/path",
               text(target), kRequired, "SOURCE_URI"});
}

Flags transfer_flags(Transfer& transfer) {
  return grouped("Source and destination",
                 {source_uri_flag(transfer.source_uri),
                  {"source-table", "TABLE",
                   "schema.table, a pattern such as 'public.*', or 'query:SELECT ...'; for files, "
                   "a path, a sheet or nothing",
                   text(transfer.source_table)},
                  dest_uri_flag(transfer.dest_uri),
                  {"dest-table", "TABLE",
                   "The destination table, in which * is the source's name (default: the source's "
                   "name)",
                   text(transfer.dest_table)}}) +
         grouped(
             "Columns",
             {{"primary-key", "COLUMNS", "The key (default: the source's declared key)",
               list(transfer.primary_key), kRepeatable},
              {"select", "COLUMNS", "The columns or SQL expressions to read (default: *)",
               list(transfer.select), kRepeatable},
              {"sql-exclude-columns", "COLUMNS", "Columns to leave out",
               list(transfer.sql_exclude_columns), kRepeatable},
              with({.takes_map = true},
                   {"columns", "NAME:TYPE", "Convert a column to a type, exactly",
                    column_types(transfer.columns), kRepeatable}),
              {"flatten", "N", "Make columns of the fields of structs and JSON, N levels deep",
               [&transfer](const std::string& value) { transfer.flatten = parse_count(value); }},
              mask_flag(transfer.mask),
              with({.takes_map = true},
                   {"rename", "OLD:NEW", "Give a column another name in the destination",
                    renames(transfer.rename), kRepeatable}),
              {"loaded-at", "COLUMN",
               "Add a column with the time at which a run last wrote the row",
               text(transfer.loaded_at)},
              {"soft-delete", "COLUMN",
               "With cdc, keep a vanished row, and put the time in this column",
               text(transfer.soft_delete)},
              {.name = "schema-naming",
               .value = "NAMING",
               .help = "direct (the default) keeps column names; snake_case converts them",
               .set = naming(transfer.schema_naming),
               .choices = {"direct", "snake_case"}},
              with({.is_one_list = true}, {"validity-columns", "FROM,TO",
                                           "scd2's two columns (default: _valid_from,_valid_to)",
                                           [&transfer](const std::string& value) {
                                             transfer.validity_columns = split_list(value);
                                           }}),
              {"strip-nul", "", "Remove NUL characters from text, which PostgreSQL cannot store",
               turn_on(transfer.strip_nul)}}) +
         grouped(
             "Rows",
             {{"where", "SQL", "Read only the rows that meet this condition", text(transfer.where)},
              {"scope", "CONDITION",
               "Narrow both the read and the deletes of cdc, scd2 and delete+insert",
               text(transfer.scope)},
              {"interval-start", "VALUE",
               "Where a first run or a backfill begins; binds :interval_start",
               text(transfer.interval_start)},
              {"interval-end", "VALUE", "Where a backfill ends; binds :interval_end",
               text(transfer.interval_end)},
              {"without-children", "", "Leave out the rows of tables that inherit from this one",
               turn_on(transfer.without_children)},
              {"source-is-complete", "", "Confirm that the source shows every row that it should",
               turn_on(transfer.source_is_complete)}});
}

Flags verify_flags(VerifyRequest& request) {
  return transfer_flags(request) +
         grouped("Output", {{"samples", "ROWS", "How many rows of each kind to show (default: 5)",
                             count(request.samples)}});
}

Flags preview_flags(Transfer& transfer, std::int64_t& rows) {
  return transfer_flags(transfer) +
         grouped("Output", {{"rows", "N", "How many rows to show (default: 10)", count(rows)}});
}

Flags tables_flags(TablesRequest& request) {
  return grouped(
      "Many tables",
      {{"only", "TABLES", "Take only these, by name or pattern", list(request.only), kRepeatable},
       {"exclude", "TABLES", "Leave these out, by name or pattern", list(request.exclude),
        kRepeatable},
       {"jobs", "N", "How many tables at a time (default: 4)", count(request.jobs)}});
}

void set_only_entry(TablesRequest& many, const IngestRequest& request) {
  many.source_uri = request.source_uri;
  many.dest_uri = request.dest_uri;
  many.dry_run = request.dry_run;
  many.streaming = request.streaming;
  many.tables = {request};
}

Flags streaming_flags(StreamOptions& options) {
  return grouped(
      "Following a log",
      {{"stream", "", "Keep applying the log's changes, until the run is stopped",
        turn_on(options.stream)},
       {"flush-interval", "DURATION", "How often a stream commits (default: 1s)",
        duration(options.flush_interval)},
       {"flush-records", "N", "Commit after this many changes (default: as suits the destination)",
        count(options.flush_records)}});
}

Flags context_flags(Context& context) {
  return grouped("Resources",
                 {{"lock-timeout", "DURATION", "How long to wait for another run (default: 60s)",
                   duration(context.lock_timeout)},
                  {"stall-timeout", "DURATION",
                   "How long a server may be silent and not at work (default: 60s)",
                   [&context, set = duration(context.stall_timeout)](const std::string& value) {
                     set(value);
                     if (context.stall_timeout.count() == 0) refuse("it must be above zero.");
                   }},
                  {"memory-limit", "SIZE", "The memory that DuckDB may use (default: 1GB)",
                   size(context.memory_limit)}});
}

void set(const Flag& flag, const std::string& value) {
  try {
    // Most often an unset shell variable, and then ignoring the flag would load the wrong rows.
    if (trim(value).empty()) refuse("the value is empty.");
    flag.set(value);
  } catch (const Error& error) {
    refuse("--{}: {}", flag.name, error.what());
  }
}

void set_by_name(const Flags& flags, const std::map<std::string, Names>& values) {
  Names known;
  for (const Flag& flag : flags) known.push_back(replace_all(flag.name, "-", "_"));
  for (const auto& [name, given] : values) {
    const auto flag = std::ranges::find(flags, name, &Flag::name);
    const std::string keyword = replace_all(name, "-", "_");
    if (flag == flags.end()) refuse("unknown option {}.{}", keyword, suggestion(keyword, known));
    if (given.size() > 1 && flag->use != kRepeatable) refuse("{} takes one value.", keyword);
    for (const std::string& value : given) {
      const bool is_off =
          flag->value.empty() && choose("value of " + keyword, lower(value),
                                        std::array<std::string_view, 2>{"false", "true"}) == 0;
      if (!is_off) set(*flag, value);
    }
  }
}

}  // namespace floodmark::options
