/// What every test program and example includes first, compiled once.
#pragma once

#include <Eigen/Dense>
#include <iomanip>
#include <iostream>
#include <popgrad/popgrad.hpp>

#include "support/catch.hpp"
