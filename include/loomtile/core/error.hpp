#pragma once

#include <stdexcept>

// Outside the instruction-set namespace, so that any file catches what any other throws.
namespace loomtile {

/// Every fault that loomtile reports at run time.
class error : public std::runtime_error {
 public:
  /// Takes the message that `what()` gives.
  using std::runtime_error::runtime_error;
};

}  // namespace loomtile
