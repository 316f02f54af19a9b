// The second half of popgrad::compiled: all that works in the wide scalar.
#include "popgrad/compiled/instances.hpp"

POPGRAD_WIDE_INSTANCES()
