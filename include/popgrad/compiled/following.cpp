#include "popgrad/compiled/following.hpp"

POPGRAD_FOLLOWING_INSTANCES()
