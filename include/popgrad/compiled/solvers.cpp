#include "popgrad/compiled/solvers.hpp"

POPGRAD_SOLVER_INSTANCES()
