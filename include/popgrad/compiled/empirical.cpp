#include "popgrad/compiled/empirical.hpp"

POPGRAD_EMPIRICAL_INSTANCES()
