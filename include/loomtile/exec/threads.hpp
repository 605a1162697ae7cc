// Executors: the caller's threads. The library starts none.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "loomtile/exec/shared_stage.hpp"

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The task that the caller's `parallel_for` is given. It is as small as a pointer, so a
/// `std::function` holds it without allocating, and it never throws.
struct task {
  void operator()(std::integral auto index) const noexcept {
    work->run(static_cast<index_t>(index));
  }
  shared_stage* work;
};

/// How a run launches its stages, whatever the type of the caller's function.
struct launcher {
  LOOMTILE_SHARED static void on_this_thread(const launcher& /*self*/, const stage& work,
                                             std::byte* scratch, index_t /*scratch_each*/) {
    work.run(work.whole(), scratch);
  }

  int threads = 1;
  const void* executor = nullptr;
  void (*launch)(const launcher&, const stage&, std::byte* scratch,
                 index_t scratch_each) = &on_this_thread;
};

/// `ParallelFor` is a reference where the caller passed an lvalue.
template <class ParallelFor>
struct thread_executor {
  launcher as_launcher() const { return {count, this, &launch}; }

  static void launch(const launcher& self, const stage& work, std::byte* scratch,
                     index_t scratch_each) {
    shared_stage shared(work, self.threads, scratch, scratch_each);
    if (shared.tasks() == 1) return work.run(work.whole(), scratch);
    static_cast<const thread_executor*>(self.executor)
        ->held.parallel_for(shared.tasks(), task{&shared});
    shared.rethrow();
  }

  struct holder {
    ParallelFor parallel_for;
  };

  int count;
  mutable holder held;
};

/// What `on_stream` gives. Null is the default stream.
struct stream_executor {
  stream_executor as_launcher() const { return *this; }
  void* stream = nullptr;
  /// If set, each launch is waited for, and its seconds are added here, by step.
  double* stage_seconds = nullptr;
};

template <class T>
struct is_executor : std::false_type {};
template <>
struct is_executor<stream_executor> : std::true_type {};
template <class ParallelFor>
struct is_executor<thread_executor<ParallelFor>> : std::true_type {};

inline constexpr int max_threads = 4096;

}  // namespace detail

/// What `threads`, `openmp`, `onetbb` and `on_stream` give: the first argument of a run, which says
/// where its kernels go.
template <class T>
concept executor = detail::is_executor<std::remove_cvref_t<T>>::value;

/// Up to `count` of the caller's threads. `parallel_for(n, task)` must call `task(i)` once for each
/// `i` below `n`, on any threads and in any order, and return when all have. An lvalue is referred
/// to, not copied. Results are the same, bit for bit, for every count.
template <std::invocable<int, detail::task> ParallelFor>
auto threads(std::integral auto count, ParallelFor&& parallel_for) {
  if (std::cmp_less(count, 1) || std::cmp_greater(count, detail::max_threads)) {
    detail::fail(
        {"threads: the count is ", count, ", and must be from 1 to ", detail::max_threads});
  }
  return detail::thread_executor<ParallelFor>{static_cast<int>(count),
                                              {std::forward<ParallelFor>(parallel_for)}};
}

#if defined(_OPENMP)
namespace detail {

struct openmp_for {
  void operator()(int count, task each) const {
#pragma omp parallel for num_threads(count) schedule(static)
    for (int index = 0; index < count; ++index) each(index);
  }
};

}  // namespace detail

/// OpenMP's threads: all of them, or up to `count`.
inline auto openmp(int count = omp_get_max_threads()) {
  return threads(count, detail::openmp_for{});
}
#else
template <class Count = int>
auto openmp(Count /*count*/ = 1) {
  static_assert(!std::is_same_v<Count, Count>,
                "loomtile: openmp() needs OpenMP. Compile and link with -fopenmp");
  return threads(1, [](int /*count*/, detail::task /*each*/) {});
}
#endif

}  // namespace loomtile::inline LOOMTILE_ISA
