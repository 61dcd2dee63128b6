/* XML in the shape of reports/profile.xsd: time and allocation by method, then the summary. */
#pragma once

#include "reports/report.h"

bool xml_write(const Report *report, FILE *out, GError **error);
