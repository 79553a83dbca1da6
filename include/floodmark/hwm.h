// High-water marks, and the stores that keep them between runs.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "floodmark/connection.h"
#include "floodmark/value.h"

namespace floodmark {

struct Hwm {
  std::string name;        // The mark's key in a store.
  std::string expression;  // The cursor: a column's name, or SQL.
  std::string entity;      // The table or query. A reader fills in its source if this is empty.
  std::string description;
  std::optional<ValueKind> kind;  // A reader detects it if this is empty.
  std::optional<Value> value;     // Only a store sets this. A reader refuses a value.

  bool operator==(const Hwm&) const = default;
};

// Implement get() and save() to keep marks elsewhere. floodmark's own stores are thread-safe.
class HwmStore {
 public:
  virtual ~HwmStore() = default;

  // Returns nullopt only if no such mark was ever saved. A store that cannot tell must throw.
  virtual std::optional<Hwm> get(const std::string& name) = 0;
  // Saves atomically, provided that the stored value is still `expected`.
  virtual void save(const Hwm& mark, const std::optional<Value>& expected) = 0;

 protected:
  // Throws Error (kBusy) if the stored mark's value is not the one expected.
  static void check_unchanged(const std::string& name, const std::optional<Hwm>& stored,
                              const std::optional<Value>& expected);
};

class MemoryHwmStore : public HwmStore {
 public:
  std::optional<Hwm> get(const std::string& name) override;
  void save(const Hwm& mark, const std::optional<Value>& expected) override;

 private:
  std::mutex mutex_;
  std::map<std::string, Hwm> marks_;
};

// Keeps each mark in NAME.yml, with its last ten values. It also opens the files of onETL's YAML
// store. A save is locked against other processes, and a kill leaves the old file or the new.
class YamlHwmStore : public HwmStore {
 public:
  // The folder is created by the first save.
  explicit YamlHwmStore(std::filesystem::path folder, Context context = {});

  std::optional<Hwm> get(const std::string& name) override;
  void save(const Hwm& mark, const std::optional<Value>& expected) override;

  std::filesystem::path file_of(const std::string& name) const;

 private:
  std::filesystem::path folder_;
  Context context_;
};

// Keeps each mark in one row of a table that the first save creates.
class SqlHwmStore : public HwmStore {
 public:
  explicit SqlHwmStore(Connection connection, std::string table = "_floodmark_hwm");

  std::optional<Hwm> get(const std::string& name) override;
  void save(const Hwm& mark, const std::optional<Value>& expected) override;

 private:
  Connection connection_;
  std::string table_;
};

}  // namespace floodmark
