/* The coverage event as one row a method, however many domains and recordings list it. */
#pragma once

#include "reports/tally.h"

/* `key.first` is the method's frame. Its value is 1 if it ran anywhere, else 0. */
Tally *covered_methods(const Profile *profile);
