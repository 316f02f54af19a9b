// What windows.h defines. It follows a standard header, since the first of those removes the macro under libstdc++.
#include <cstddef>

#define max(a, b) ((a) > (b) ? (a) : (b))
