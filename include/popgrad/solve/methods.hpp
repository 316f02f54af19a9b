/// The methods that `descend` and `census` take.
#pragma once

#include "popgrad/solve/methods/adam.hpp"
#include "popgrad/solve/methods/gradient_descent.hpp"
#include "popgrad/solve/methods/gradient_flow.hpp"
#include "popgrad/solve/methods/momentum.hpp"
#include "popgrad/solve/methods/trust_region.hpp"
