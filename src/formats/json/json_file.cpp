// A JSON file is read twice: once for its columns and their types, and once for its rows.
#include <simdjson.h>

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "data/number_text.h"
#include "data/sparse_batch.h"
#include "formats/in_order.h"
#include "formats/inference.h"
#include "formats/json/json_records.h"

namespace floodmark::files {
namespace {

namespace ondemand = simdjson::ondemand;

enum Kind : std::uint8_t {
  kJsonNull = 0,
  kJsonString = 1,
  kJsonNumber = 2,
  kJsonBoolean = 4,
  kJsonNested = 8
};

struct Member {
  std::string_view name;
  Kind kind = kJsonNull;
  std::string_view json;  // This is the value as written.
  std::string_view text;  // This is a string's content, or else `json`.
};

// Accepts JSON's numbers, and the NaN and Infinity that Python writes.
bool is_json_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text == "NaN" || text == "Infinity") return true;
  const auto number = !text.empty() && is_digit(text[0]) ? scan_number(text, '.') : std::nullopt;
  return number && number->group == 0 && (number->whole.size() == 1 || text[0] != '0');
}

Member member_of(ondemand::field field) {
  Member member{.name = field.unescaped_key()};
  ondemand::value value = field.value();
  member.text = member.json = trim(value.raw_json_token());
  if (member.json.starts_with('"')) {
    member.kind = kJsonString;
    member.text = value.get_string();
  } else if (member.json == "{" || member.json == "[") {
    member.kind = kJsonNested;
    member.text = member.json = trim(value.raw_json().value());
  } else if (member.json == "true" || member.json == "false") {
    member.kind = kJsonBoolean;
  } else if (member.json != "null") {
    if (!is_json_number(member.json)) throw BadValue(member.json, "is not a JSON value");
    member.kind = kJsonNumber;
  }
  return member;
}

// Finds positions by name. Objects mostly repeat one order, so the next position is tried first.
class Positions {
 public:
  std::size_t add(std::string_view name) {
    names_.emplace_back(name);
    return positions_[names_.back()] = names_.size() - 1;
  }
  // `last` is the position that was found before, and becomes this one.
  std::optional<std::size_t> find(std::string_view name, std::size_t& last) const {
    if (++last < names_.size() && names_[last] == name) return last;
    const auto found = positions_.find(std::string(name));
    return found == positions_.end() ? std::nullopt : std::optional(last = found->second);
  }
  const Names& names() const { return names_; }

 private:
  Names names_;
  std::unordered_map<std::string, std::size_t> positions_;
};

struct FieldFacts {
  int kinds = kJsonNull;
  NumberFacts numbers;
  TimeFacts times;
  bool has_two_readings = false;  // Some date could have its day or its month first.
  bool has_short_year = false;

  void add_time(const std::optional<LocaleTime>& time) {
    times.add(time);
    if (!time) return;
    has_two_readings = has_two_readings || time->readings[0] != time->readings[1];
    has_short_year = has_short_year || time->has_short_year;
  }

  void merge(const FieldFacts& other) {
    kinds |= other.kinds;
    numbers.merge(other.numbers);
    times.merge(other.times);
    has_two_readings = has_two_readings || other.has_two_readings;
    has_short_year = has_short_year || other.has_short_year;
  }

  bool are_times() const { return kinds == kJsonString && times.is_time(); }
  bool order_is_in_doubt(const ReadOptions& options) const {
    return are_times() && !options.date_order &&
           (has_short_year || (has_two_readings && times.fits[0] && times.fits[1]));
  }

  // A string that is not ISO 8601 is a date only if the user gives date_order.
  bool are_dates_as_text(const ReadOptions& options) const {
    return are_times() && times.is_localized && !options.date_order;
  }

  // Values of several kinds stay JSON, so that 7 and "7" stay apart.
  Type type(const ReadOptions& options) const {
    if (kinds == kJsonNumber) return numbers.type();
    if (are_times() && !are_dates_as_text(options)) return times.type();
    if (kinds == kJsonString) return Type::of(kText);
    if (kinds == kJsonBoolean) return Type::of(kBoolean);
    return Type::of(kinds == kJsonNull ? kUntyped : kJson);
  }
};

struct JsonSurvey {
  Positions positions;
  std::vector<FieldFacts> columns;
  std::size_t last = 0;

  std::size_t position_of(std::string_view name) {
    if (const auto position = positions.find(name, last)) return *position;
    columns.emplace_back();
    return positions.add(name);
  }
};

class JsonFile : public TableFile {
 public:
  JsonFile(Input input, ReadOptions options)
      : input_(std::move(input)), options_(std::move(options)) {
    JsonRecords records(input_, options_.encoding);
    InOrder<JsonBlock, JsonSurvey> surveys(
        width_alone(), [&records] { return records.next(); },
        [this](const JsonBlock& block) { return survey(block); });
    JsonSurvey whole;
    while (const auto block = surveys.next()) {
      for (std::size_t i = 0; i < block->columns.size(); ++i) {
        const std::size_t position = whole.position_of(block->positions.names()[i]);
        whole.columns[position].merge(block->columns[i]);
      }
      if (whole.columns.size() > kMaxRecordColumns)
        fail(ErrorKind::kData, "{} has more than {} different keys, too many for columns.",
             input_.name, kMaxRecordColumns);
    }
    for (const FieldFacts& facts : whole.columns)
      columns_.push_back(
          {whole.positions.names()[columns_.size()], inferred(facts.type(options_))});
    facts_ = std::move(whole.columns);
    positions_ = std::move(whole.positions);
  }

  const Schema& columns() const override { return columns_; }
  std::string why_text(const std::string& column) const override {
    std::size_t last = 0;
    const auto position = positions_.find(column, last);
    return position && facts_[*position].are_dates_as_text(options_)
               ? "stays text. To read it as dates, give the option date_order=dmy or date_order=mdy"
               : "";
  }
  void use_decimal_marks(const DecimalMarks& marks) override {
    strings_ = text_parser(options_, marks);
  }
  std::unique_ptr<BatchStream> read(const Schema& wanted) override {
    return std::make_unique<Rows>(*this, wanted, false);
  }
  std::unique_ptr<FlawedStream> read_flawed(const Schema& wanted) override {
    return std::make_unique<Rows>(*this, wanted, true);
  }

 private:
  struct Wanted {
    WireSchema columns;
    Positions positions;
    // Whether a string is itself the JSON value, rather than the text of one.
    std::vector<bool> is_json;
    std::vector<CellParser> strings;
  };

  class Rows : public FlawedStream {
   public:
    Rows(const JsonFile& file, const Schema& wanted, bool takes_flaws)
        : wanted_(file.plan(wanted)),
          records_(file.input_, file.options_.encoding),
          batches_(
              width_beside_writer(),
              [this] { return records_.next(max_batch_rows(wanted_.columns.size())); },
              [&file, this, takes_flaws](const JsonBlock& block) {
                return file.convert(block, wanted_, takes_flaws);
              }) {}

    Batch next() override { return keep_flaws(batches_.next()); }

   private:
    Wanted wanted_;
    JsonRecords records_;
    InOrder<JsonBlock, FlawedBatch> batches_;
  };

  // Calls visit(row, member) for each member of each object.
  template <typename Visit>
  void each_member(const JsonBlock& block, const Visit& visit) const {
    ondemand::parser parser;
    for (std::size_t row = 0; row < block.records.size(); ++row) {
      const auto& [start, length, line] = block.records[row];
      std::string_view name;
      try {
        ondemand::document document =
            parser.iterate(block.text.data() + start, length, block.text.size() - start);
        for (ondemand::field field : document.get_object()) {
          name = field.escaped_key();
          visit(row, member_of(field));
        }
        if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
      } catch (const simdjson::simdjson_error& error) {
        input_.fail_at(line, fmt::format("the object is not valid JSON ({})", error.what()));
      } catch (const BadValue& cause) {
        input_.fail_at(line, bad_value_in(name, cause));
      }
    }
  }

  JsonSurvey survey(const JsonBlock& block) const {
    JsonSurvey survey;
    std::vector<std::size_t> rows_filled;
    each_member(block, [&](std::size_t row, const Member& member) {
      const std::size_t position = survey.position_of(member.name);
      rows_filled.resize(survey.columns.size());
      if (std::exchange(rows_filled[position], row + 1) > row)
        throw BadValue("the object has this key twice");
      if (member.kind == kJsonNested && !nlohmann::json::accept(member.json))
        throw BadValue(member.json, "is not valid JSON");
      FieldFacts& facts = survey.columns[position];
      facts.kinds |= member.kind;
      if (member.kind == kJsonNumber) facts.numbers.add(member.text, '.');
      if (member.kind == kJsonString && facts.times.is_time())
        facts.add_time(options_.is_ours ? scan_iso_time(member.text) : scan_time(member.text));
    });
    return survey;
  }

  void append(ColumnBuilder& column, const Member& member, bool is_json,
              const CellParser& strings) const {
    if (member.kind == kJsonNull && !(is_json && options_.is_ours)) return column.append_null();
    if (!is_json)
      return (member.kind == kJsonString ? strings : others_).append(column, member.text);
    if (member.kind == kJsonNumber && non_finite(member.json))
      throw BadValue(member.json, "is not valid JSON");
    column.append_bytes(member.json);
  }

  CellParser parser_of(const FieldFacts& facts, const Column& wanted) const {
    CellParser parser = strings_;
    if (!facts.are_dates_as_text(options_)) return parser;
    if (!facts.order_is_in_doubt(options_))
      parser.order = facts.times.fits[0] ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    if (wanted.type.kind == kText && wanted.type.inferred)
      input_.context.warn(
          fmt::format("{}, column \"{}\", {}.", input_.name, wanted.name, why_text(wanted.name)));
    return parser;
  }

  Wanted plan(const Schema& columns) const {
    Wanted wanted{typed(columns)};
    std::size_t last = 0;
    for (const auto& [name, type] : columns) {
      wanted.positions.add(name);
      const std::size_t position = positions_.find(name, last).value();
      const TypeKind found = columns_[position].type.kind;
      wanted.strings.push_back(parser_of(facts_[position], {name, type}));
      wanted.is_json.push_back(type.kind == kJson
                                   ? type.inferred || options_.is_ours || found != kText
                                   : type.kind == kText && type.inferred && found == kJson);
    }
    return wanted;
  }

  FlawedBatch convert(const JsonBlock& block, const Wanted& wanted, bool takes_flaws) const {
    Flaws flaws;
    SparseBatchBuilder batch(wanted.columns);
    std::size_t rows = 0;
    std::size_t last = 0;
    each_member(block, [&](std::size_t row, const Member& member) {
      for (; rows < row; ++rows) batch.end_row();
      const auto position = wanted.positions.find(member.name, last);
      if (!position) return;
      if (batch.has(*position)) throw BadValue("the object has this key twice");
      ColumnBuilder& column = batch.column(*position);
      try {
        append(column, member, wanted.is_json[*position], wanted.strings[*position]);
      } catch (const BadValue& cause) {
        if (!takes_flaws) throw;
        flaws.emplace_back(wanted.columns[*position].name, row, cause.in_cell(member.text));
        column.truncate(row);
        column.append_null();
      }
    });
    for (; rows < block.records.size(); ++rows) batch.end_row();
    return {batch.finish(), std::move(flaws)};
  }

  Input input_;
  ReadOptions options_;
  CellParser strings_ = text_parser(options_, {});
  CellParser others_;
  Schema columns_;
  std::vector<FieldFacts> facts_;  // There is one for each column.
  Positions positions_;
};

}  // namespace

std::unique_ptr<TableFile> open_json(Input input, const ReadOptions& options) {
  return std::make_unique<JsonFile>(std::move(input), options);
}

}  // namespace floodmark::files
