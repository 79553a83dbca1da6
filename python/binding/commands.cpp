// Binds ingest and verify, local or on a cluster. They take the command's flags, and give its JSON.
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>

#include "base/failure.h"
#include "base/file.h"
#include "calls.h"
#include "cluster/cluster.h"
#include "cluster/split_read.h"
#include "data/prefetch.h"
#include "options/flags.h"
#include "options/reports.h"
#include "transform/arrow_input.h"

namespace floodmark::python {
namespace {

std::string text_of(const options::Json& json) {
  return json.dump(-1, ' ', false, options::Json::error_handler_t::replace);
}

void set_flags(options::Flags flags, const Options& given, Context& context) {
  std::ranges::move(options::context_flags(context), std::back_inserter(flags));
  options::set_by_name(flags, given);
}

// One call, with its request.
struct Ingest {
  explicit Ingest(const Options& given, const options::Flags& more = {}) {
    using options::operator+;
    set_flags(options::ingest_flags(request, caller.context().on_warning) + more, given,
              caller.context());
  }

  // `stop` is a threading.Event, or None.
  void stop_on(const nb::object& stop) {
    if (stop.is_none()) return;
    caller.on_tick([&stop, token = request.streaming.stop] {
      if (nb::cast<bool>(stop.attr("is_set")())) token.cancel();
    });
  }

  template <typename Call>
  std::string report(Call call) {
    IngestReport result;
    caller.run([&] { result = call(caller.context()); });
    return text_of(options::report_json(result, request.dry_run));
  }

  Caller caller;
  IngestRequest request;
};

// A stream can be read only once, but a run may need its rows twice. Returns the file's URI.
std::string spool(arrow::RecordBatchReader& rows, const std::filesystem::path& folder,
                  const Context& context) {
  const std::string path = folder / "rows.arrows";
  const auto file = unwrap(arrow::io::FileOutputStream::Open(path));
  const auto writer = unwrap(arrow::ipc::MakeStreamWriter(file, rows.schema()));
  for (const auto& batch : rows) {
    context.cancel.throw_if_cancelled();
    if (!batch.ok())
      fail(ErrorKind::kSource, "the Arrow stream failed: {}", batch.status().message());
    check(writer->WriteRecordBatch(**batch));
  }
  check(writer->Close());
  check(file->Close());
  return "mmap://" + path + "?ledger=false";
}

std::string run_ingest(const Options& given, const std::optional<nb::capsule>& stream,
                       const nb::object& stop) {
  Ingest call(given);
  call.stop_on(stop);
  const auto rows = stream ? import_stream(*stream) : nullptr;
  return call.report([&](const Context& context) {
    if (!rows) return ingest(call.request, context);
    const auto folder = temporary_folder();
    call.request.source_uri = spool(*rows, *folder, context);
    if (call.request.state_name.empty()) call.request.state_name = "arrow";
    return ingest(call.request, context);
  });
}

// A refusal says that nothing was written, so it is not the kind if other tables were loaded.
void throw_failures(const TablesReport<IngestReport>& report) {
  ErrorKind kind = report.refused ? ErrorKind::kRefused : ErrorKind::kData;
  Names messages;
  for (const auto& table : report.tables) {
    if (!table.error) continue;
    if (table.error->kind() != ErrorKind::kRefused) kind = table.error->kind();
    messages.push_back(table.name + ": " + table.error->what());
  }
  if (!messages.empty()) throw Error(kind, join(messages, " "));
}

std::string run_ingest_tables(const Options& given, const nb::object& stop) {
  TablesRequest many;
  Ingest call(given, options::tables_flags(many));
  call.stop_on(stop);
  options::set_only_entry(many, call.request);
  TablesReport<IngestReport> report;
  call.caller.run([&] { report = ingest_tables(many, call.caller.context()); });
  throw_failures(report);
  return text_of(options::report_json(report, many.dry_run));
}

std::string run_verify(const Options& given, const std::optional<nb::capsule>& stream) {
  Caller caller;
  VerifyRequest request;
  set_flags(options::verify_flags(request), given, caller.context());
  const auto rows = stream ? import_stream(*stream) : nullptr;
  VerifyReport report;
  caller.run([&] {
    const auto folder = rows ? temporary_folder() : nullptr;
    if (rows) request.source_uri = spool(*rows, *folder, caller.context());
    report = verify(request, caller.context());
  });
  return text_of(options::report_json(report));
}

std::string run_on_cluster(const Options& given, std::size_t width, const nb::callable& run_tasks,
                           const nb::object& stop) {
  Ingest call(given);
  call.stop_on(stop);
  const TaskRunner runner = [&](const Names& tasks) {
    Names receipts;
    call.caller.in_python([&] { receipts = nb::cast<Names>(run_tasks(tasks)); });
    return receipts;
  };
  return call.report(
      [&](const Context& context) { return ingest_with(call.request, width, runner, context); });
}

template <typename Call>
std::string text_from(Caller& caller, Call call) {
  std::string text;
  caller.run([&] { text = call(caller.context()); });
  return text;
}

Schema frame_columns(const nb::capsule& schema) { return columns_of(*import_schema(schema)); }

void bind_frames(nb::module_& module) {
  module.def("plan_frame", [](const Options& given, const nb::capsule& schema) {
    Ingest call(given);
    const Schema columns = frame_columns(schema);
    return text_from(call.caller, [&](const Context& context) {
      return plan_frame(call.request, columns, context);
    });
  });
  module.def("stage_frame", [](const std::string& ticket, const nb::capsule& stream) {
    Caller caller;
    const auto rows = import_stream(stream);
    return text_from(caller, [&](const Context& context) {
      return stage_frame(ticket, std::make_unique<ArrowInput>(*rows), context);
    });
  });
  module.def("commit_frame", [](const Options& given, const nb::capsule& schema,
                                const std::string& ticket, const Names& receipts) {
    Ingest call(given);
    const Schema columns = frame_columns(schema);
    return call.report([&](const Context& context) {
      return commit_frame(call.request, columns, ticket, receipts, context);
    });
  });
}

struct PlannedRead {
  explicit PlannedRead(const Options& given) : call(given) {
    call.caller.run([this] { read.emplace(call.request, call.caller.context()); });
  }

  Ingest call;
  std::optional<SplitRead> read;
};

void bind_reads(nb::module_& module) {
  nb::class_<PlannedRead>(module, "SplitRead")
      .def(nb::init<const Options&>())
      .def("__arrow_c_schema__",
           [](const PlannedRead& self) {
             return export_schema(*layout_of(self.read.value().columns()));
           })
      .def_prop_ro("holds_snapshot",
                   [](const PlannedRead& self) { return self.read.value().holds_snapshot(); })
      .def("tasks", [](PlannedRead& self, const Partitioning& partitioning) {
        Names tasks;
        self.call.caller.run([&] { tasks = self.read.value().tasks(partitioning); });
        return tasks;
      });
  module.def("open_task", [](const std::string& task) {
    const auto caller = std::make_shared<Caller>();
    std::shared_ptr<BatchStream> rows;
    caller->run(
        [&] { rows = std::make_shared<Prefetch>(SplitRead::open(task, caller->context())); });
    return Rows(caller, layout_of(ReadTask::parse(task).written), [rows] { return rows->next(); });
  });
}

}  // namespace

void bind_commands(nb::module_& module) {
  module.def("ingest", run_ingest, nb::arg("options"), nb::arg("stream").none(),
             nb::arg("stop").none());
  module.def("ingest_tables", run_ingest_tables, nb::arg("options"), nb::arg("stop").none());
  module.def("verify", run_verify, nb::arg("options"), nb::arg("stream").none());
  module.def("ingest_with", run_on_cluster, nb::arg("options"), nb::arg("width"),
             nb::arg("run_tasks"), nb::arg("stop").none());
  module.def("run_task", [](const std::string& task) {
    Caller caller;
    return text_from(caller, [&](const Context& context) { return run_task(task, context); });
  });
  bind_frames(module);
  bind_reads(module);
}

}  // namespace floodmark::python
