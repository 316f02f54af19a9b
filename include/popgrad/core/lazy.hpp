/// A value that is made at its first use.
#pragma once

#include <atomic>
#include <memory>

namespace popgrad::detail {

/// It takes no lock, so that making the value may call an interpreter. Threads that come at once each make one, and all
/// keep the first.
template <class Value>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  /// `make` returns a std::unique_ptr.
  template <class Make>
  const Value& get(const Make& make) const {
    const Value* kept = value_.load();
    if (kept != nullptr) return *kept;
    std::unique_ptr<const Value> made = make();
    return value_.compare_exchange_strong(kept, made.get()) ? *made.release() : *kept;
  }

 private:
  mutable std::atomic<const Value*> value_{nullptr};
};

}  // namespace popgrad::detail
