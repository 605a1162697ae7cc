// Wrong bindings for a compiled pipeline.
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, lt::dyn, 4>;
constexpr auto w = lt::param<"w", float, 4>;
constexpr auto image = lt::input<"image", float, lt::dyn, lt::dyn>;

void use(const std::vector<float>& in, std::vector<float>& out) {
  // Not constexpr: an expression is its type, so it need not be.
  auto h = x | lt::relu();
  auto y = h * w;
  auto net = lt::compile(y, lt::target::reference, w = in);
#if defined(CASE_missing_input)
  // expect: run: input `x` f32[dyn, 4] is not bound. Add `x = data`
  net.run(y = out);
#elif defined(CASE_missing_result)
  // expect: run: the result multiply f32[dyn, 4] is not bound
  // expect: call net(inputs...)
  net.run(x = in);
#elif defined(CASE_param_given_to_run)
  // expect: run: param `w` f32[4] is given once, to compile
  net.run(x = in, w = in, y = out);
#elif defined(CASE_executor_last)
  // expect: run: an executor goes first in each run
  net.run(x = in, y = out, lt::threads(2, [](int, auto) {}));
#elif defined(CASE_pointer_to_an_executor)
  // expect: run: an executor goes first in each run, and not as a pointer
  const auto two = lt::threads(2, [](int, auto) {});
  net.run(&two, x = in, y = out);
#elif defined(CASE_bound_twice)
  // expect: run: input `x` f32[dyn, 4] is bound twice. Keep one
  net.run(x = in, x = in, y = out);
#elif defined(CASE_foreign_leaf)
  // expect: run: input `image` f32[dyn, dyn] is not part of this expression
  net.run(image = in, y = out);
#elif defined(CASE_not_a_result)
  // expect: run: relu f32[dyn, 4] is not a result. List it in outputs(...)
  net.run(x = in, h = out);
#elif defined(CASE_const_result)
  // expect: run: multiply f32[dyn, 4] is a result, but is bound to const or temporary data
  net.run(x = out, y = in);
#elif defined(CASE_result_given_to_a_call)
  // expect: is a result, and only run(...) binds those
  out[0] = net(x = in, y = out)[0];
#elif defined(CASE_extents_without_data)
  // expect: is bound to extents with no data. Write view(pointer, {extents})
  net.run(x = lt::extents{1, 4}, y = out);
#elif defined(CASE_pointer)
  // expect: input `x` is f32[dyn, 4], and a pointer has no size
  // expect: view(pointer, {extents})
  net.run(x = in.data(), y = out);
#elif defined(CASE_doubles)
  // expect: input `x` holds f32[dyn, 4], but the data bound to it holds double. Convert
  net.run(x = std::vector<double>(4), y = out);
#elif defined(CASE_range_for_two_dyn_extents)
  // expect: input `image` f32[dyn, dyn] has several dyn extents
  // expect: Bind a tensor
  out[0] = lt::compile(lt::relu(image), lt::target::reference)(image = in)[0];
#elif defined(CASE_extents_of_a_stranger)
  // expect: extents_of: input `image` f32[dyn, dyn] is not part of this expression
  net.reserve(x = net.extents_of(image, x = in));
#elif defined(CASE_results_of_a_refused_expression)
  // expect: to_nhwc: the input [dyn, 4] must have 4 axes
  const auto [first, second] =
      lt::compile(lt::outputs(h, h | lt::to_nhwc()), lt::target::reference)(x = in);
#elif defined(CASE_reassigning)
  // expect: an expression cannot change. Give the new one a new name
  h = h | lt::relu();
#else
  net.run(x = in, y = out);
  out[0] = net(x = in)[0];
  net.reserve(x = lt::extents{1, 4});
  net.run(x = lt::view(in.data(), {1, 4}), y = out);
  net.run(x = std::vector<float>(4), y = out);
  out[0] =
      lt::compile(lt::relu(image), lt::target::reference)(image = lt::view(in.data(), {2, 2}))[0];
  net.reserve(x = net.extents_of(h, x = in));
  const auto [first, second] =
      lt::compile(lt::outputs(h, h | lt::flatten()), lt::target::reference)(x = in);
  [[maybe_unused]] constexpr auto h2 = h | lt::relu();
  lt::pipeline<h, lt::target::reference>().run(x = in, h = out);
#endif
}
