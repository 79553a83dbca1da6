#include "calls.h"

#include <arrow/c/bridge.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "base/failure.h"

namespace floodmark::python {
namespace {

constexpr std::chrono::milliseconds kSignalsEvery{50};

template <typename Struct>
nb::capsule capsule_of(std::unique_ptr<Struct> exported, const char* name) {
  return {exported.release(), name, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> owner(static_cast<Struct*>(pointer));
            if (owner->release != nullptr) owner->release(owner.get());
          }};
}

// Python ends a daemon thread that asks for the GIL after the program's end by unwinding it, which
// would abort the process. So such a thread sleeps instead.
struct Ending {
  std::atomic<std::thread::id> by;
  std::atomic<int> asking = 0;
};

Ending& ending() {
  static Ending one;
  return one;
}

void retake_gil(PyThreadState* thread) {
  ++ending().asking;
  const std::thread::id by = ending().by;
  const bool is_late = by != std::thread::id() && by != std::this_thread::get_id();
  if (!is_late) PyEval_RestoreThread(thread);
  --ending().asking;
  if (!is_late) return;
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

}  // namespace

void end_other_calls() {
  ending().by = std::this_thread::get_id();
  const nb::gil_scoped_release released;
  // The wait is bounded, since a fork inherits the count without the threads.
  for (int i = 0; i < 20 && ending().asking > 0; ++i) std::this_thread::sleep_for(kSignalsEvery);
}

struct Caller::Mailbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;

  void post(std::function<void()> job) {
    const std::scoped_lock lock(mutex);
    jobs.push_back(std::move(job));
    changed.notify_all();
  }

  // Waits briefly for a job or for `done`, and returns all queued jobs.
  std::deque<std::function<void()>> take(const std::atomic<bool>& done) {
    std::unique_lock lock(mutex);
    changed.wait_for(lock, kSignalsEvery, [&] { return done || !jobs.empty(); });
    return std::exchange(jobs, {});
  }
};

Caller::Caller() : mailbox_(std::make_shared<Mailbox>()) {
  const auto logger = [mailbox = mailbox_](const char* level) {
    return [mailbox, level](const std::string& message) {
      mailbox->post([level, message] {
        const nb::bytes bytes(message.data(), message.size());
        nb::module_::import_("logging")
            .attr("getLogger")("floodmark")
            .attr(level)("%s", bytes.attr("decode")("utf-8", "replace"));
      });
    };
  };
  context_.on_warning = logger("warning");
  context_.on_statement = logger("debug");
}

void Caller::in_python(const std::function<void()>& work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(work);
  mailbox_->post([task] { (*task)(); });
  task->get_future().get();
}

void Caller::run(const std::function<void()>& call) {
  const nb::gil_scoped_acquire held;
  std::atomic<bool> done = false;
  std::exception_ptr failure;
  std::exception_ptr interruption;
  std::jthread worker([&] {
    try {
      call();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mailbox_->mutex);
    done = true;
    mailbox_->changed.notify_all();
  });
  for (bool last = false; !last;) {
    last = done;
    const auto jobs = [&] {
      const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> released(PyEval_SaveThread(),
                                                                              retake_gil);
      if (interruption && !last) context_.cancel.cancel();
      return mailbox_->take(done);
    }();
    const auto attempt = [&interruption](const std::function<void()>& job) {
      try {
        job();
      } catch (const nb::python_error&) {
        if (!interruption) interruption = std::current_exception();
      }
    };
    std::ranges::for_each(jobs, attempt);
    if (on_tick_) attempt(on_tick_);
    attempt([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  }
  if (interruption || failure) std::rethrow_exception(interruption ? interruption : failure);
}

struct Rows::State {
  std::shared_ptr<Caller> caller;
  std::shared_ptr<arrow::Schema> schema;
  std::function<Batch()> next;
  std::atomic<const void*> reader = nullptr;  // The consumer that has claimed the rows.
  std::mutex keeping;  // Guards `kept`, and is never waited for with the GIL.
  std::optional<arrow::RecordBatchVector> kept;
};

// Consumers export a stream just to see its schema, so the rows go to the first that reads.
class Rows::Reader : public arrow::RecordBatchReader {
 public:
  explicit Reader(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return state_->schema; }

  arrow::Status ReadNext(Batch* batch) override {
    try {
      arrow::Status status;
      state_->caller->run([&] { status = read(batch); });
      return status;
    } catch (const nb::python_error&) {
      // The consumer will report a failed stream, so the interrupt is raised again after it.
      PyErr_SetInterrupt();
      return arrow::Status::Cancelled("interrupted");
    } catch (const std::exception& error) {
      return arrow::Status::IOError(error.what());
    }
  }

 private:
  arrow::Status read(Batch* batch) {
    {
      const std::scoped_lock lock(state_->keeping);
      if (const auto& kept = state_->kept) {
        *batch = taken_ < kept->size() ? (*kept)[taken_++] : nullptr;
        return arrow::Status::OK();
      }
      const void* none = nullptr;
      if (taken_ == 0 && !state_->reader.compare_exchange_strong(none, this))
        return arrow::Status::Invalid(
            "these rows have been read already. Keep them in a table, or run the reader again.");
    }
    ++taken_;
    *batch = state_->next();
    return arrow::Status::OK();
  }

  std::shared_ptr<State> state_;
  std::size_t taken_ = 0;
};

Rows::Rows(std::shared_ptr<Caller> caller, std::shared_ptr<arrow::Schema> schema,
           std::function<Batch()> next)
    : state_(std::make_shared<State>(std::move(caller), std::move(schema), std::move(next))) {}

nb::capsule Rows::schema() const { return export_schema(*state_->schema); }

nb::capsule Rows::stream() const {
  auto exported = std::make_unique<ArrowArrayStream>();
  check(arrow::ExportRecordBatchReader(std::make_shared<Reader>(state_), exported.get()));
  return capsule_of(std::move(exported), "arrow_array_stream");
}

bool Rows::claim() const {
  const void* none = nullptr;
  return state_->reader.compare_exchange_strong(none, this);
}

void Rows::keep_if_untouched() const {
  state_->caller->run([&] {
    const std::scoped_lock lock(state_->keeping);
    if (!claim()) return;
    arrow::RecordBatchVector batches;
    while (Batch batch = state_->next()) batches.push_back(std::move(batch));
    state_->kept = std::move(batches);
  });
}

std::shared_ptr<arrow::RecordBatchReader> import_stream(const nb::capsule& capsule) {
  return unwrap(arrow::ImportRecordBatchReader(
      static_cast<ArrowArrayStream*>(capsule.data("arrow_array_stream"))));
}

std::shared_ptr<arrow::Schema> import_schema(const nb::capsule& capsule) {
  return unwrap(arrow::ImportSchema(static_cast<ArrowSchema*>(capsule.data("arrow_schema"))));
}

nb::capsule export_schema(const arrow::Schema& schema) {
  auto exported = std::make_unique<ArrowSchema>();
  check(arrow::ExportSchema(schema, exported.get()));
  return capsule_of(std::move(exported), "arrow_schema");
}

}  // namespace floodmark::python
