#include "popgrad/compiled/exploring.hpp"

POPGRAD_EXPLORING_INSTANCES()
