// The part of popgrad::compiled with the other methods of descent, and with modes, splits and barriers.
#include "popgrad/compiled/instances.hpp"

POPGRAD_EXPLORING_INSTANCES()
