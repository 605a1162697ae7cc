// Cores, executors and caches that cannot be had.
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 3, 8, 8>;

#if defined(CASE_winograd_on_1x1)
// expect: algorithm::winograd on conv2d [1, 4, 8, 8]:
// expect: Winograd is for convolutions of floats whose windows overlap
constexpr auto w = lt::param<"w", float, 4, 3, 1, 1>;
#else
constexpr auto w = lt::param<"w", float, 4, 3, 3, 3>;
#endif

#if defined(CASE_winograd_with_dilation)
// expect: algorithm::winograd on conv2d [1, 4, 4, 4]:
// expect: A dilation needs 8 channels or more
constexpr auto y = x | lt::conv2d(w, lt::dilation<2>);
#else
constexpr auto y = x | lt::conv2d(w);
#endif

#if defined(CASE_swapped_caches)
// expect: cpu_with_caches takes sizes in bytes, the first level's first
constexpr auto target = lt::target::cpu_with_caches<2048 * 1024, 48 * 1024>;
#else
constexpr auto target = lt::target::cpu_with_caches<48 * 1024, 2048 * 1024>;
#endif

void use(const std::vector<float>& in, std::vector<float>& out) {
  auto net = lt::compile(y, target, lt::at(y, lt::algorithm::winograd), w = in);
#if defined(CASE_openmp_without_its_flag)
  // expect: openmp() needs OpenMP. Compile and link with -fopenmp
  net.run(lt::openmp(), x = in, y = out);
#elif defined(CASE_device_view_on_the_cpu)
  // expect: device_view
  net.run(x = lt::device_view(in.data(), {1, 3, 8, 8}), y = out);
#else
  net.run(x = in, y = out);
#endif

#if defined(CASE_tensor_cores_on_the_cpu)
  // expect: precision::tf32 on conv2d [1, 4, 6, 6]:
  lt::compile(y, target, lt::at(y, lt::precision::tf32), w = in);
#endif
}
