#include "popgrad/compiled/mixtures.hpp"

POPGRAD_MIXTURE_INSTANCES()
