#include "calls.h"
#include "floodmark/error.h"

NB_MODULE(_core, module) {
  namespace nb = nanobind;
  using floodmark::python::Rows;
  nb::register_exception_translator([](const std::exception_ptr& failure, void* /*unused*/) {
    try {
      std::rethrow_exception(failure);
    } catch (const floodmark::Error& error) {
      constexpr std::array kKinds = {"refused", "source", "destination",
                                     "data",    "busy",   "cancelled"};
      const nb::object raised =
          nb::module_::import_("floodmark.errors")
              .attr("error_of")(kKinds.at(static_cast<std::size_t>(error.kind())),
                                nb::bytes(error.what()));
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
  });
  nb::class_<Rows>(module, "Rows")
      .def("schema", &Rows::schema)
      .def("stream", &Rows::stream)
      .def("keep_if_untouched", &Rows::keep_if_untouched);
  floodmark::python::bind_commands(module);
  floodmark::python::bind_upkeep(module);
  nanobind::module_::import_("atexit").attr("register")(
      nanobind::cpp_function(floodmark::python::end_other_calls));
  floodmark::python::bind_pipelines(module);
}
