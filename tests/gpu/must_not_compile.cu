// Mistakes as nvcc reports them. The library is a system header here, as CMake makes it for users.
#include <loomtile/cuda.hpp>
#include <vector>

namespace lt = loomtile;
using lt::dim;

struct twice {
  static constexpr std::string_view name = "twice";
  template <class V>
#if defined(CASE_functor_for_the_host_alone)
  // expect: calling a __host__ function
  // expect: twice::operator ()
#else
  LOOMTILE_HOST_DEVICE
#endif
  V operator()(V x) const {
    return x + x;
  }
};

struct corner {
  static constexpr std::string_view name = "corner";
  template <class Cells>
#if defined(CASE_stencil_for_the_host_alone)
  // expect: calling a __host__ function
  // expect: corner::operator ()
#else
  LOOMTILE_HOST_DEVICE
#endif
  auto operator()(const Cells& cells) const {
    return cells[0];
  }
};

constexpr auto x = lt::input<"x", float, 1, 8, 64, 64>;
#if defined(CASE_channel_mismatch)
// expect: conv2d: the input [1, 8, 64, 64] has 8 channels
constexpr auto w = lt::param<"w", float, 4, 3, 3, 3>;
#else
constexpr auto w = lt::param<"w", float, 4, 8, 3, 3>;
#endif
constexpr auto y = x | lt::conv2d(w) | lt::map<twice>();

#if defined(CASE_too_many_threads)
// expect: thread_tile<1, 4> on
// expect: a block would need 2048 threads, and may have 1024
constexpr auto schedule =
    lt::at(y, lt::tile<dim::h, 32>, lt::tile<dim::w, 64>, lt::thread_tile<1, 4>);
#elif defined(CASE_too_much_shared_memory)
// expect: pipeline_depth<8> on
// expect: bytes of shared memory, and may have 166912
constexpr auto schedule = lt::at(y, lt::tile<dim::h, 64>, lt::tile<dim::w, 64>,
                                 lt::vectorize<dim::c>, lt::pipeline_depth<8>);
#elif defined(CASE_flush_subnormals)
// expect: flush_subnormals is for the CPU
constexpr auto schedule = lt::flush_subnormals;
#elif defined(CASE_winograd)
// expect: the CUDA target has no Winograd core
constexpr auto schedule = lt::at(y, lt::algorithm::winograd);
#else
constexpr auto schedule =
    lt::at(y, lt::tile<dim::h, 8>, lt::tile<dim::w, 16>, lt::thread_tile<1, 4>);
#endif

void use(const std::vector<float>& in, std::vector<float>& out) {
  auto net = lt::compile(y, lt::target::cuda, schedule, w = in);
  static_cast<void>(lt::compile(x | lt::stencil<corner>(lt::window<2>), lt::target::cuda));
#if defined(CASE_threads_on_a_gpu)
  // expect: on_stream(stream)
  net.run(lt::threads(2, [](int /*count*/, auto /*task*/) {}), x = in, y = out);
#elif defined(CASE_streaming)
  // expect: streaming is for the CPU
  constexpr auto signal = lt::input<"signal", float, lt::dyn>;
  auto live =
      lt::compile(signal | lt::cumsum(), lt::target::cuda, lt::streaming(signal, lt::axis<0>));
#elif defined(CASE_memory_of_the_host)
  // expect: memory_from is for the host's memory
  auto other =
      lt::compile(y, lt::target::cuda, w = in, lt::memory_from(*std::pmr::new_delete_resource()));
#else
  net.run(lt::on_stream(nullptr), x = in, y = out);
#endif
}
