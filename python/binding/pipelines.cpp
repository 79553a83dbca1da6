// Binds DBReader, DBWriter, the read strategies and the stores.
#include "base/failure.h"
#include "calls.h"
#include "floodmark/floodmark.h"
#include "read/reading.h"

namespace floodmark::python {
namespace {

// Selects no rows. It is used when a batch strategy has no batch, so that the result still has its
// columns.
class NoRows : public ReadStrategy {
  void narrow(Reading& reading, Intent /*intent*/) override {
    reading.query.ranges.push_back({reading.cursor});
  }
};

template <typename T>
struct WithCaller {
  template <typename Make>
  explicit WithCaller(Make make) : object(make(caller->context())) {}

  template <typename Call>
  auto run(Call call) const {
    std::optional<decltype(call(object))> result;
    caller->run([&] { result.emplace(call(object)); });
    return *std::move(result);
  }

  std::shared_ptr<Caller> caller = std::make_shared<Caller>();
  T object;
};

using Reader = WithCaller<DBReader>;
using Store = WithCaller<std::shared_ptr<HwmStore>>;

// The stream itself is kept for a DBWriter, which then knows the source's own types.
struct Read : Rows {
  Read(const std::shared_ptr<Caller>& caller, const Stream& from)
      : Rows(caller, from.schema(), [rows = Stream(from)]() mutable { return rows.next(); }),
        stream(from) {}

  Stream stream;
};

void bind_values(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def("__init__",
           [](Value* self, const std::string& kind, const std::string& text) {
             new (self) Value(Value::parse(parse_value_kind(kind), text));
           })
      .def_prop_ro("kind", [](const Value& self) { return std::string(to_string(self.kind())); })
      .def_prop_ro("text", &Value::text);
  nb::class_<Edge>(module, "Edge")
      .def_ro("value", &Edge::value, nb::rv_policy::copy)
      .def_ro("included", &Edge::included);
  nb::class_<Hwm>(module, "Hwm")
      .def(
          "__init__",
          [](Hwm* self, const std::string& name, const std::string& expression,
             const std::string& entity, const std::string& description, const std::string& kind,
             const std::optional<Value>& value) {
            new (self) Hwm{name,
                           expression,
                           entity,
                           description,
                           kind.empty() ? std::nullopt : std::optional(parse_value_kind(kind)),
                           value};
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_ro("name", &Hwm::name)
      .def_ro("expression", &Hwm::expression)
      .def_ro("entity", &Hwm::entity)
      .def_ro("description", &Hwm::description)
      .def_prop_ro(
          "kind",
          [](const Hwm& self) { return std::string(self.kind ? to_string(*self.kind) : ""); })
      .def_ro("value", &Hwm::value, nb::rv_policy::copy);
  nb::class_<Partitioning>(module, "Partitioning")
      .def(
          "__init__",
          [](Partitioning* self, const std::string& column, int count, const std::string& mode,
             const std::optional<Value>& lower, const std::optional<Value>& upper) {
            const std::size_t chosen = choose(
                "partitioning mode", mode, std::array<std::string_view, 3>{"range", "hash", "mod"});
            new (self)
                Partitioning{column, count, static_cast<Partitioning::Mode>(chosen), lower, upper};
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
}

void bind_stores(nb::module_& module) {
  using Pointer = std::shared_ptr<HwmStore>;
  nb::class_<Store>(module, "Store")
      .def_static("memory",
                  [] {
                    return Store([](const Context&) -> Pointer {
                      return std::make_shared<MemoryHwmStore>();
                    });
                  })
      .def_static("yaml",
                  [](const std::string& folder) {
                    return Store([&](const Context& context) -> Pointer {
                      return std::make_shared<YamlHwmStore>(folder, context);
                    });
                  })
      .def_static("sql",
                  [](const std::string& uri, const std::string& table) {
                    return Store([&](const Context& context) -> Pointer {
                      return std::make_shared<SqlHwmStore>(Connection(uri, context), table);
                    });
                  })
      .def("get",
           [](const Store& self, const std::string& name) {
             return self.run([&](const Pointer& store) { return store->get(name); });
           })
      .def("set", [](const Store& self, const Hwm& mark) {
        self.caller->run(
            [&] { self.object->save(mark, self.object->get(mark.name).value_or(Hwm{}).value); });
      });
}

// Holds one of the four read strategies, and a batch strategy's position in its loop.
struct Strategy {
  std::optional<Store> store;
  std::unique_ptr<ReadStrategy> own;
  std::optional<BatchStrategy::Batches> batches;
  NoRows no_rows;

  bool has_batch() const { return batches && batches->begin() != batches->end(); }

  ReadStrategy& for_reader(const DBReader& reader) {
    auto* stepped = dynamic_cast<BatchStrategy*>(own.get());
    if (stepped != nullptr && !batches) batches = stepped->batches(reader);
    return stepped == nullptr || has_batch() ? *own : no_rows;
  }

  void commit() const {
    if (!store) return;
    store->caller->run([this] {
      if (auto* whole = dynamic_cast<IncrementalStrategy*>(own.get())) whole->commit();
      if (auto* stepped = dynamic_cast<IncrementalBatchStrategy*>(own.get())) stepped->commit();
    });
  }
};

void make_strategy(Strategy* self, const std::optional<Store>& store,
                   const std::optional<std::string>& step, const std::optional<std::string>& offset,
                   const std::optional<Value>& start, const std::optional<Value>& stop) {
  std::unique_ptr<ReadStrategy> own = std::make_unique<SnapshotStrategy>();
  if (step && store) {
    own = std::make_unique<IncrementalBatchStrategy>(*store->object,
                                                     BatchOptions{Step::parse(*step), start, stop});
  } else if (step) {
    own = std::make_unique<SnapshotBatchStrategy>(BatchOptions{Step::parse(*step), start, stop});
  } else if (store) {
    own = std::make_unique<IncrementalStrategy>(
        *store->object, offset ? std::optional(Step::parse(*offset)) : std::nullopt);
  }
  new (self) Strategy{store, std::move(own)};
}

void make_reader(Reader* self, const std::string& uri, const std::string& source,
                 const Names& columns, const std::string& where, const std::string& hint,
                 const std::map<std::string, std::string>& schema, const std::optional<Hwm>& hwm,
                 const std::optional<Partitioning>& partitioning, bool read_only) {
  new (self) Reader([&](const Context& context) {
    return DBReader(
        Connection(uri, context,
                   read_only ? Connection::Mode::kReadOnly : Connection::Mode::kReadWrite),
        {source, columns, where, hint, schema, hwm, partitioning});
  });
}

std::int64_t write(const std::string& uri, const std::string& table, const std::string& if_exists,
                   const Read* read, const std::optional<nb::capsule>& stream) {
  const auto rule = static_cast<IfExists>(
      choose("if_exists", if_exists,
             std::array<std::string_view, 4>{"append", "ignore", "error", "replace_entire_table"}));
  const WithCaller<DBWriter> writer(
      [&](const Context& context) { return DBWriter(Connection(uri, context), {table, rule}); });
  if (read != nullptr && read->claim())
    return writer.run([read](const DBWriter& to) { return to.run(read->stream); });
  const auto rows = import_stream(stream.value());
  return writer.run([&rows](const DBWriter& to) { return to.run(*rows); });
}

}  // namespace

void bind_pipelines(nb::module_& module) {
  bind_values(module);
  bind_stores(module);
  nb::class_<Read, Rows>(module, "Read");  // NOLINT(bugprone-unused-raii): this registers it.
  nb::class_<Strategy>(module, "Strategy")
      .def("__init__", make_strategy, nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg().none())
      .def_prop_ro("current", [](const Strategy& self) { return self.own->current(); })
      .def_prop_ro("next", [](const Strategy& self) { return self.own->next(); })
      .def("commit", &Strategy::commit)
      .def("advance",
           [](Strategy& self) {
             if (self.has_batch()) ++self.batches->begin();
             return self.has_batch();
           })
      .def("close", [](Strategy& self) { self.batches.reset(); });
  nb::class_<Reader>(module, "Reader")
      .def("__init__", make_reader, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def_prop_ro("is_cancelled",
                   [](const Reader& self) { return self.caller->context().cancel.cancelled(); })
      .def("run",
           [](const Reader& self, Strategy& strategy) {
             return Read(self.caller, self.run([&](const DBReader& reader) {
               return reader.run(strategy.for_reader(reader));
             }));
           })
      .def("has_data",
           [](const Reader& self, Strategy& strategy) {
             return self.run([&](const DBReader& reader) {
               return reader.has_data(strategy.for_reader(reader));
             });
           })
      .def("raise_if_no_data", [](const Reader& self, Strategy& strategy) {
        self.caller->run([&] { self.object.raise_if_no_data(strategy.for_reader(self.object)); });
      });
  module.def("write", write, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace floodmark::python
