// Safran and Shamir proved a spurious minimum for each k from 6 to 20. This proves one for every k >= 6.
// docs/every_width.md gives the argument, and every_width/ carries it out.
#include <iostream>
#include <limits>
#include <sstream>

#include "every_width/theorem.hpp"

int main() {
  const double infinity = std::numeric_limits<double>::infinity();
  const every_width::Branch branch;
  std::ostringstream table;
  table.precision(5);
  double first = 6;
  for (const double next : {7.0, 10.0, 100.0, 1e4, 1e8, 1e15, infinity}) {
    const every_width::Enclosure found = every_width::enclose(branch, first, next - 1);
    if (!found.is_spurious_minimum()) {
      std::cout << "No spurious minimum was proved from k = " << first << " on.\n";
      return 1;
    }
    table << "  " << first << " <= k < " << next << ": k J in " << found.scaled_loss << ", eigenvalue in "
          << found.smallest_eigenvalue << '\n';
    first = next;
  }
  std::cout
      << "Theorem. For every k >= 6, a ReLU network of k students for the identity teacher of size k has a strict\n"
         "local minimum of positive loss J. These minima lie on one curve, which starts at Safran and Shamir's\n"
         "Example 1. Their loss and the smallest eigenvalue of their Hessian obey:\n"
      << table.str();
}
