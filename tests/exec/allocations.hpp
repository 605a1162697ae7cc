// Counts the program's calls of operator new.
#pragma once

#include <cstddef>

namespace exec_test {

struct allocations {
  std::size_t count = 0;
  std::size_t bytes = 0;
};

/// What this thread has asked for since it began.
allocations allocations_so_far();

allocations allocations_in(auto&& action) {
  const allocations before = allocations_so_far();
  action();
  const allocations after = allocations_so_far();
  return {after.count - before.count, after.bytes - before.bytes};
}

}  // namespace exec_test
