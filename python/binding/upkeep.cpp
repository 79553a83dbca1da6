// Binds the commands that load nothing.
#include "flags.h"

namespace floodmark::python {
namespace {

// Defines a function that fills a request from its flags, and returns the call's result as JSON.
template <typename Request, typename Call>
void define(nb::module_& module, const char* name, options::Flags (*flags_of)(Request&),
            Call call) {
  module.def(name, [flags_of, call](const Options& given) {
    Caller caller;
    Request request;
    set_flags(flags_of(request), given, caller.context());
    std::string report;
    caller.run([&] { report = text_of(call(request, caller.context())); });
    return report;
  });
}

template <typename Result, typename Request>
auto reported(Result (*call)(const Request&, const Context&)) {
  return [call](const Request& request, const Context& context) {
    return options::report_json(call(request, context));
  };
}

struct NewMark {
  StateRequest request;
  std::string value;
};

options::Flags new_mark_flags(NewMark& mark) {
  options::Flags flags = options::state_flags(mark.request);
  flags.push_back({"value", "VALUE", "", options::text(mark.value)});
  return flags;
}

options::Flags status_flags(CaptureRequest& request) {
  using options::operator+;
  return options::capture_flags(request) + options::capture_dest_flags(request);
}

}  // namespace

void bind_upkeep(nb::module_& module) {
  define(module, "discover", options::discover_flags, reported(discover));
  define(module, "history", options::state_flags, reported(show_history));
  define(module, "state", options::state_flags, reported(show_state));
  define(module, "set_state", new_mark_flags, [](const NewMark& mark, const Context& context) {
    set_state(mark.request, mark.value, context);
    return options::Json();
  });
  define(module, "reset_state", options::state_flags,
         [](const StateRequest& request, const Context& context) {
           return options::Json(reset_state(request, context));
         });
  define(module, "maintain", options::maintain_flags, reported(maintain));
  define(module, "capture_status", status_flags, reported(show_capture));
  define(module, "drop_capture", options::capture_flags,
         [](const CaptureRequest& request, const Context& context) {
           return options::report_json(std::vector{drop_capture(request, context)});
         });
}

}  // namespace floodmark::python
