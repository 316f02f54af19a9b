// Built with another alignment than popgrad::compiled, so that the link must fail.
#include <popgrad/popgrad.hpp>

int main() { return 0; }
