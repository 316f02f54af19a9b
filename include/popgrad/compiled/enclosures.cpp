#include "popgrad/compiled/enclosures.hpp"

POPGRAD_ENCLOSURE_INSTANCES()
