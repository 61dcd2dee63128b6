/* A Summary with its figures already spelled, as the viewer takes it: `Finding` in data.d.ts. */
#pragma once

#include "reports/summary/summary.h"

#include <jansson.h>

json_t *findings_json(const Summary *summary);
