// Binds ingest and verify, local or on a cluster. They take the command's flags, and give its JSON.
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>

#include "base/failure.h"
#include "base/file.h"
#include "cluster/cluster.h"
#include "cluster/split_read.h"
#include "data/prefetch.h"
#include "flags.h"
#include "options/run_file.h"
#include "transform/arrow_input.h"

namespace floodmark::python {
namespace {

// `stop` is a threading.Event, or None.
void stop_on(const nb::object& stop, Caller& caller, const StreamOptions& streaming) {
  if (stop.is_none()) return;
  caller.on_tick([&stop, token = streaming.stop] {
    if (nb::cast<bool>(stop.attr("is_set")())) token.cancel();
  });
}

// One call, with its request.
struct Ingest {
  explicit Ingest(const Options& given, const options::Flags& more = {}) {
    using options::operator+;
    set_flags(options::ingest_flags(request, caller.context().on_warning) + more, given,
              caller.context());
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

// The user's Arrow stream, and what messages call it.
using Given = std::optional<std::pair<nb::capsule, std::string>>;

void write_file(arrow::RecordBatchReader& rows, const std::string& path, const std::string& name,
                const Context& context) {
  const auto file = unwrap(arrow::io::FileOutputStream::Open(path));
  const auto writer = unwrap(arrow::ipc::MakeStreamWriter(file, rows.schema()));
  for (const auto& batch : rows) {
    context.cancel.throw_if_cancelled();
    if (!batch.ok()) fail(ErrorKind::kSource, "{} failed: {}", name, batch.status().message());
    check(writer->WriteRecordBatch(**batch));
  }
  check(writer->Close());
  check(file->Close());
}

// A stream can be read only once, but a run may need its rows twice. So they go into a file, which
// becomes the transfer's source, and which no message names.
std::string report_on(const Given& given, Caller& caller, Transfer& transfer,
                      const std::function<options::Json(const Context&)>& call) {
  const auto rows = given ? import_stream(given->first) : nullptr;
  std::string report;
  caller.run([&] {
    if (!rows) return void(report = text_of(call(caller.context())));
    const auto folder = temporary_folder();
    const std::string path = *folder / "rows.arrows";
    const std::string& name = given.value().second;
    write_file(*rows, path, name, caller.context());
    transfer.source_uri = "mmap://" + path + "?ledger=false";
    const auto named = [&](std::string text) {
      for (const std::string& spooled : {"1 file of " + path, path, std::string("table rows")})
        text = replace_all(text, spooled, name);
      return text;
    };
    Context context = caller.context();
    context.on_warning = [&](const std::string& message) { caller.context().warn(named(message)); };
    try {
      options::Json json = call(context);
      if (json.contains("reads")) {
        for (options::Json& read : json["reads"]) read = named(read);
      }
      report = text_of(json);
    } catch (const Error& error) {
      throw Error(error.kind(), named(error.what()));
    }
  });
  return report;
}

std::string run_ingest(const Options& given, const Given& stream, const nb::object& stop) {
  Ingest call(given);
  stop_on(stop, call.caller, call.request.streaming);
  if (stream && call.request.state_name.empty()) call.request.state_name = "arrow";
  return report_on(stream, call.caller, call.request, [&call](const Context& context) {
    return options::report_json(ingest(call.request, context), call.request.dry_run);
  });
}

// A refusal says that nothing was written, so it is not the kind if other tables were loaded.
template <typename Report>
void throw_failures(const TablesReport<Report>& report) {
  ErrorKind kind = report.refused ? ErrorKind::kRefused : ErrorKind::kData;
  Names messages;
  for (const auto& table : report.tables) {
    if (!table.error) continue;
    if (table.error->kind() != ErrorKind::kRefused) kind = table.error->kind();
    messages.push_back(table.name + ": " + table.error->what());
  }
  if (!messages.empty()) throw Error(kind, join(messages, " "));
}

// How many tasks a table's read may have, and the function that runs them on Spark.
using Cluster = std::optional<std::pair<std::size_t, nb::callable>>;

TaskRunner runner_of(const nb::callable& run_tasks, Caller& caller) {
  return [&run_tasks, &caller](const Names& tasks) {
    Names receipts;
    caller.in_python([&] { receipts = nb::cast<Names>(run_tasks(tasks)); });
    return receipts;
  };
}

std::string load_many(const TablesRequest& many, Caller& caller, const Cluster& cluster,
                      const nb::object& stop) {
  stop_on(stop, caller, many.streaming);
  TablesReport<IngestReport> report;
  caller.run([&] {
    report = cluster ? ingest_tables_with(many, cluster->first, runner_of(cluster->second, caller),
                                          caller.context())
                     : ingest_tables(many, caller.context());
  });
  throw_failures(report);
  return text_of(options::report_json(report, many.dry_run));
}

std::string run_ingest_tables(const Options& given, const Cluster& cluster,
                              const nb::object& stop) {
  TablesRequest many;
  Ingest call(given, options::tables_flags(many));
  options::set_only_entry(many, call.request);
  return load_many(many, call.caller, cluster, stop);
}

// The keywords override the file.
TablesRequest read_file(const std::string& path, const Options& given, Context& context) {
  using options::operator+;
  TablesRequest many;
  bool full_refresh = false;
  const options::Flags flags =
      options::run_file_flags(many, full_refresh) + options::context_flags(context);
  options::set_by_name(flags, given);
  std::set<std::string> typed;
  for (const auto& [name, values] : given) {
    if (!values.empty()) typed.insert(name);
  }
  const auto unused = [&context](const std::string& name) {
    return options::Flag{name, "VALUE", "", [&context, name](const std::string&) {
                           context.warn(name + " is for the command, and does nothing here.");
                         }};
  };
  options::read_run_file(path, many,
                         flags + options::Flags{unused("metrics-file"), unused("metrics-addr")},
                         typed, context.on_warning);
  for (IngestRequest& table : many.tables) table.full_refresh = table.full_refresh || full_refresh;
  return many;
}

std::string run_file(const std::string& path, const Options& given, const Cluster& cluster,
                     const nb::object& stop) {
  Caller caller;
  return load_many(read_file(path, given, caller.context()), caller, cluster, stop);
}

std::string verify_file(const std::string& path, const Options& given, std::int64_t samples) {
  Caller caller;
  const TablesRequest many = read_file(path, given, caller.context());
  TablesReport<VerifyReport> report;
  caller.run([&] { report = verify_tables(many, samples, caller.context()); });
  throw_failures(report);
  return text_of(options::report_json(report));
}

std::string run_verify(const Options& given, const Given& stream) {
  Caller caller;
  VerifyRequest request;
  set_flags(options::verify_flags(request), given, caller.context());
  return report_on(stream, caller, request, [&request](const Context& context) {
    return options::report_json(verify(request, context));
  });
}

std::string run_preview(const Options& given, const Given& stream) {
  Caller caller;
  Transfer transfer;
  std::int64_t rows = 10;
  set_flags(options::preview_flags(transfer, rows), given, caller.context());
  return report_on(stream, caller, transfer, [&](const Context& context) {
    return options::report_json(preview(transfer, rows, context));
  });
}

std::string run_on_cluster(const Options& given, const Cluster& cluster, const nb::object& stop) {
  Ingest call(given);
  stop_on(stop, call.caller, call.request.streaming);
  return call.report([&](const Context& context) {
    return ingest_with(call.request, cluster.value().first,
                       runner_of(cluster.value().second, call.caller), context);
  });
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
  module.def("ingest_tables", run_ingest_tables, nb::arg("options"), nb::arg("cluster").none(),
             nb::arg("stop").none());
  module.def("run_file", run_file, nb::arg("path"), nb::arg("options"), nb::arg("cluster").none(),
             nb::arg("stop").none());
  module.def("verify", run_verify, nb::arg("options"), nb::arg("stream").none());
  module.def("verify_file", verify_file);
  module.def("preview", run_preview, nb::arg("options"), nb::arg("stream").none());
  module.def("ingest_with", run_on_cluster, nb::arg("options"), nb::arg("cluster"),
             nb::arg("stop").none());
  module.def("run_task", [](const std::string& task) {
    Caller caller;
    return text_from(caller, [&](const Context& context) { return run_task(task, context); });
  });
  bind_frames(module);
  bind_reads(module);
}

}  // namespace floodmark::python
