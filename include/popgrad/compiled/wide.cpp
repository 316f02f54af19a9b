// The part of popgrad::compiled that works in the wide scalar.
#include "popgrad/compiled/instances.hpp"

POPGRAD_WIDE_INSTANCES()
