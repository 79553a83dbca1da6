#include "connectors/mysql/capture/cell_decoder.h"

#include <bit>

#include "connectors/mysql/binlog/binary_json.h"
#include "connectors/mysql/binlog/packed_values.h"
#include "connectors/mysql/client/slot.h"
#include "connectors/mysql/client/types.h"
#include "data/cell_text.h"

namespace floodmark::mysql {
namespace {

using binlog::Family;

struct DecodedColumn {
  binlog::DeclaredType declared;
  Family family;
  Type found;  // As a SELECT describes it.
  Charset* charset = nullptr;
  std::size_t padded_size = 0;  // The log leaves out the zeros that end a value of a fixed size.
  std::string (*print)(std::string_view) = nullptr;
};

DecodedColumn decoded_column(const binlog::DeclaredType& declared, const Type& found) {
  DecodedColumn column{declared, declared.family(), found};
  const std::string& base = declared.base;
  if (base == "binary") column.padded_size = declared.size(0);
  if (base == "uuid" || base == "inet4" || base == "inet6") {
    column.padded_size = base == "inet4" ? 4 : 16;
    column.print = base == "uuid" ? binlog::uuid_text : binlog::address_text;
  }
  if (column.family == Family::kBinaryJson) column.print = binlog::json_text;
  return column;
}

Slot::Form slot_form(const DecodedColumn& column) {
  using enum Family;
  switch (column.family) {
    case kWhole:
    case kYear: return column.found.kind == kInteger ? Slot::Form::kSigned : Slot::Form::kUnsigned;
    case kBits: return Slot::Form::kUnsigned;
    case kSingle: return Slot::Form::kSingle;
    case Family::kDouble: return Slot::Form::kDouble;
    case kClock: return Slot::Form::kTimeOfDay;
    case kDay:
    case kDayAndClock:
    case kInstant: return Slot::Form::kDateTime;
    default: return base_name(column.found) == "vector" ? Slot::Form::kVector : Slot::Form::kBytes;
  }
}

void set_time(Slot& slot, const binlog::TimeParts& parts) {
  slot.value.time = {
      parts.year,   parts.month,  parts.day,    parts.hour,
      parts.minute, parts.second, parts.micros, static_cast<my_bool>(parts.is_negative)};
}

class BinlogCells : public CellDecoder {
 public:
  BinlogCells(std::vector<DecodedColumn> columns, const WireSchema& wire, const DumpTerms& terms)
      : columns_(std::move(columns)),
        wire_(wire),
        terms_(terms),
        slots_(wire.size()),
        batch_(wire) {
    for (std::size_t i = 0; i < slots_.size(); ++i) slots_[i].form = slot_form(columns_[i]);
  }

  void add(LogRow cells) override {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      try {
        cells[i].state == LogCell::State::kValue
            ? append_slot(batch_.column(i), slots_[i], fill(slots_[i], columns_[i], cells[i].bytes),
                          columns_[i].found, terms_.settings.read)
            : batch_.column(i).append_null();
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  bool full() const override { return batch_.full(); }

  Batch finish() override {
    Batch batch = batch_.finish();
    if (!batch) warn_of_zero_dates(slots_, wire_, terms_.context);
    return batch;
  }

 private:
  // Returns the value's bytes, where the slot's form has any.
  std::string_view fill(Slot& slot, const DecodedColumn& column, std::string_view cell) {
    using enum Family;
    switch (column.family) {
      case kDay: set_time(slot, binlog::date_in(cell)); return {};
      case kClock: set_time(slot, binlog::time_in(cell)); return {};
      case kDayAndClock: set_time(slot, binlog::datetime_in(cell)); return {};
      case kInstant: set_time(slot, binlog::timestamp_in(cell)); return {};
      case kOneLabel:
      case kLabels: return labels(column, binlog::number_in(cell));
      case kFixedPoint:
        if (!column.declared.is_zero_filled) return cell;
        return buffer_ =
                   fmt::format("{:0>{}}", cell,
                               column.declared.size(0) + (column.declared.size(1) > 0 ? 1 : 0));
      case kString:
      case kBinaryJson: return string(column, cell);
      default:
        std::memcpy(&slot.value, cell.data(), std::min(cell.size(), sizeof(std::int64_t)));
        return {};
    }
  }

  std::string_view labels(const DecodedColumn& column, std::uint64_t number) {
    const Names& all = column.declared.arguments;
    const bool is_one = column.family == Family::kOneLabel;
    if ((is_one ? number : std::bit_width(number)) > all.size())
      throw BadValue(std::to_string(number), "is the number of no label");
    if (is_one) return number == 0 ? std::string_view("") : all[number - 1];
    buffer_.clear();
    for (; number != 0; number &= number - 1)
      buffer_.append(buffer_.empty() ? "" : ",").append(all[std::countr_zero(number)]);
    return buffer_;
  }

  std::string_view string(const DecodedColumn& column, std::string_view cell) {
    if (column.charset != nullptr) return column.charset->to_utf8(cell, buffer_);
    if (cell.size() < column.padded_size)
      cell = buffer_.assign(cell).append(column.padded_size - cell.size(), '\0');
    return column.print != nullptr ? buffer_ = column.print(cell) : cell;
  }

  std::vector<DecodedColumn> columns_;
  WireSchema wire_;
  const DumpTerms& terms_;
  std::vector<Slot> slots_;
  BatchBuilder batch_;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<CellDecoder> CellDecoders::make(const LoggedTable& table,
                                                const std::vector<std::size_t>& origins,
                                                const WireSchema& columns) {
  const auto definition = binlog::Definition::parse(table.definition);
  std::vector<DecodedColumn> decoded;
  for (const std::size_t origin : origins) {
    const binlog::DeclaredColumn& declared = definition.columns.at(origin);
    DecodedColumn& column = decoded.emplace_back(
        decoded_column(binlog::DeclaredType::parse(declared.type), table.columns.at(origin).type));
    if (column.family == Family::kString && column.print == nullptr && !declared.charset.empty())
      column.charset =
          &charsets_.try_emplace(declared.charset, server_.connection(), declared.charset)
               .first->second;
  }
  return std::make_unique<BinlogCells>(std::move(decoded), columns, server_.dump_terms());
}

}  // namespace floodmark::mysql
