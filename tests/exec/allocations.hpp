// Counts the program's calls of operator new, and makes them fail.
#pragma once

#include <cstddef>

namespace exec_test {

struct allocations {
  std::size_t count = 0;
  std::size_t bytes = 0;
};

/// What this thread has asked for since it began.
allocations allocations_so_far();

/// How many more blocks this thread has been given than it has given back.
std::ptrdiff_t blocks_held();

/// Lets this many of this thread's allocations succeed, and fails the next. If negative, none
/// fails.
void fail_allocation_after(std::ptrdiff_t count);

allocations allocations_in(auto&& action) {
  const allocations before = allocations_so_far();
  action();
  const allocations after = allocations_so_far();
  return {after.count - before.count, after.bytes - before.bytes};
}

}  // namespace exec_test
