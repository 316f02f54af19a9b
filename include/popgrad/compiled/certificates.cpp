#include "popgrad/compiled/certificates.hpp"

POPGRAD_CERTIFICATE_INSTANCES()
