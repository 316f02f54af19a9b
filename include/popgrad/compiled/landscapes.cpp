#include "popgrad/compiled/landscapes.hpp"

POPGRAD_LANDSCAPE_INSTANCES()
