#include "popgrad/compiled/sgd.hpp"

POPGRAD_SGD_INSTANCES()
