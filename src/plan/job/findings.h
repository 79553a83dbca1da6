// Some types are guessed, from the table or from the first rows, so that no run reads its rows
// twice. This is what a run's attempts pass on to each other when a guess was wrong.
#pragma once

#include "contract/query.h"

namespace floodmark {

struct Findings {
  // The reads of an attempt that met a value which did not fit. The next plan measures all their
  // rows.
  std::vector<Query> misfit_reads;
  bool must_measure = false;
  Names misfits;                                 // The messages about those values.
  std::map<std::string, std::string> documents;  // As in RunLog, but perhaps not stored yet.
};

}  // namespace floodmark
