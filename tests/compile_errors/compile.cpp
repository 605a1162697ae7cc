// Wrong arguments to `compile` and to a pipeline's constructor.
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 3, 8, 8>;
constexpr auto w = lt::param<"w", float, 6, 3, 3, 3>;
constexpr auto b = lt::param<"b", float, 6>;
constexpr auto c = x | lt::conv2d(w);
constexpr auto y = c | lt::bias_add(b);
constexpr auto unfused = lt::everywhere(lt::materialize);

struct matrix {
  using Scalar = float;  // NOLINT(readability-identifier-naming): as Eigen has it
};

float use(const std::vector<float>& in, std::vector<float>& out) {
#if defined(CASE_missing_param)
  // expect: compile: param `b` f32[6] is not bound. Add `b = data`, or load_weights(path)
  auto net = lt::compile(y, lt::target::reference, w = in);
#elif defined(CASE_input_given_to_compile)
  // expect: compile: input `x` f32[1, 3, 8, 8] is given at each run
  auto net = lt::compile(y, lt::target::reference, w = in, b = in, x = in);
#elif defined(CASE_data_without_its_leaf)
  // expect: compile: an argument is not a binding. Write leaf = data
  auto net = lt::compile(y, lt::target::reference, in, in);
#elif defined(CASE_executor_given_to_compile)
  // expect: compile: an executor goes first in each run
  auto net =
      lt::compile(y, lt::target::reference, lt::threads(2, [](int, auto) {}), w = in, b = in);
#elif defined(CASE_no_target)
  // expect: compile: the target comes second. Write compile(y, target::cpu
  auto net = lt::compile(y, w = in, b = in);
#elif defined(CASE_schedule_before_target)
  // expect: compile: the target comes second. Write compile(y, target::cpu
  auto net = lt::compile(y, unfused, lt::target::reference, w = in, b = in);
#elif defined(CASE_schedule_last)
  // expect: compile: a schedule goes right after the target
  auto net = lt::compile(y, lt::target::reference, w = in, b = in, unfused);
#elif defined(CASE_stages_without_an_input)
  // expect: compile: these operators have no input yet. Begin with one: x | conv2d(w)
  auto net = lt::compile(lt::conv2d(w) | lt::bias_add(b), lt::target::reference, w = in, b = in);
#elif defined(CASE_leaf_as_result)
  // expect: param `b` [6] is a leaf
  // expect: tag<...>
  auto net = lt::compile(lt::outputs(y, b), lt::target::reference, w = in, b = in);
#elif defined(CASE_member_of_a_refused_expression)
  // expect: conv2d: the input [1, 6, 6, 6] has 6 channels
  lt::pipeline<y | lt::conv2d(w), lt::target::reference> net(w = in, b = in);
#elif defined(CASE_member_without_params)
  // expect: compile: param `w` f32[6, 3, 3, 3] is not bound
  lt::pipeline<y, lt::target::reference> net;
#else
  auto net = lt::compile(y, lt::target::reference, unfused, w = in, b = in);
  const lt::pipeline<y, lt::target::reference> member(w = in, b = in);
#endif
#if defined(CASE_memory_given_to_run)
  // expect: run: memory_from goes to compile
  net.run(lt::memory_from(*std::pmr::new_delete_resource()), x = in, y = out);
#elif defined(CASE_matrix_without_its_header)
  // expect: matrices and tensors need <loomtile/eigen.hpp>
  net.run(x = matrix{}, y = out);
#elif defined(CASE_half_indices)
  // expect: gather: the indices are f16[2]
  constexpr auto picked = x | lt::gather(lt::input<"indices", lt::f16, 2>);
#endif
  net.run(x = in, y = out);
  return static_cast<float>(lt::explain(net).size() + net.weight_bytes());
}
