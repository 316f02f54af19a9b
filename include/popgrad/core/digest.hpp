/// A short name for many numbers, which is the same on every machine.
#pragma once

#include <cstdint>
#include <cstring>

#include "popgrad/core/checks.hpp"

namespace popgrad::detail {

/// The FNV-1a hash of the numbers' bytes as doubles. It guards against mistakes, and not against malice.
class Digest {
 public:
  void add(double number) {
    std::uint64_t bits = 0;
    if (number != 0) std::memcpy(&bits, &number, sizeof bits);
    for (unsigned shift = 0; shift < 64; shift += 8) state_ = (state_ ^ ((bits >> shift) & 0xffU)) * 0x100000001b3U;
  }

  template <class Plain>
  void add_entries(const Plain& entries) {
    add(static_cast<double>(entries.rows()));
    for (Index n = 0; n < entries.size(); ++n) add(static_cast<double>(entries(n)));
  }

  /// As it stands in a landscape's description.
  std::string text() const { return concatenate(" #", std::hex, state_); }

 private:
  std::uint64_t state_ = 0xcbf29ce484222325U;
};

/// A description as releases without digests wrote it.
inline std::string without_digest(std::string description) {
  const std::size_t start = description.find(" #");
  return start == std::string::npos ? description : description.erase(start, description.find(',', start) - start);
}

}  // namespace popgrad::detail
