/// The instances for doubles that the target popgrad::compiled holds. popgrad.hpp includes this file if that target is
/// linked, and a program then compiles none of them.
///
/// Each part has a list, which its header declares `extern` and its source file defines. It includes only what the list
/// needs and the parts that it calls, so that an edit rebuilds little.
///
/// List templates that are not inline. An optimising compiler instantiates a member that is defined inside its class,
/// and all that it calls, even if the class is `extern`.
#pragma once

#include "popgrad/compiled/alignment.hpp"
#include "popgrad/compiled/certificates.hpp"
#include "popgrad/compiled/empirical.hpp"
#include "popgrad/compiled/enclosures.hpp"
#include "popgrad/compiled/exploring.hpp"
#include "popgrad/compiled/following.hpp"
#include "popgrad/compiled/landscapes.hpp"
#include "popgrad/compiled/mixtures.hpp"
#include "popgrad/compiled/sgd.hpp"
#include "popgrad/compiled/solvers.hpp"
