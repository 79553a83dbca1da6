// The whole public API.
#pragma once

#include "floodmark/capture.h"
#include "floodmark/db_reader.h"
#include "floodmark/db_writer.h"
#include "floodmark/discover.h"
#include "floodmark/history.h"
#include "floodmark/ingest.h"
#include "floodmark/maintain.h"
#include "floodmark/preview.h"
#include "floodmark/state.h"
#include "floodmark/systems.h"
#include "floodmark/tables.h"
#include "floodmark/verify.h"
