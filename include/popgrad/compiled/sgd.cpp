// The part of popgrad::compiled with online SGD, its noise and its limit.
#include "popgrad/compiled/instances.hpp"

POPGRAD_SGD_INSTANCES()
