// The `simplify` pass: what it does away with, what it must keep, and that results stay the same.
#include <string>
#include <string_view>

#include "support/oracle.hpp"

namespace plan_test::simplify_test {
namespace {

namespace lt = loomtile;
using lt::axis, lt::dyn, lt::param, lt::range, lt::shape;
constexpr auto cpu = lt::target::cpu;

/// How many of the nodes that a run computes have an operator of this name.
template <class Computation, class Target, class Schedule = lt::detail::schedule_list<>>
constexpr int count_of(std::string_view name, Computation /*y*/, Target /*target*/,
                       Schedule /*schedule*/ = {}) {
  using request = lt::detail::plan_request<Computation, Target, Schedule>;
  const lt::detail::graph_view graph = request::nodes::view;
  int count = 0;
  for (int index = 0; index < graph.size; ++index)
    count +=
        graph[index].op->name == name && !lt::detail::planned::roles<request>.of[index].is_constant
            ? 1
            : 0;
  return count;
}

/// Whether all steps together write as many elements as the result has.
template <class Y, class Schedule = lt::detail::schedule_list<>>
constexpr bool is_one_copy(Y /*y*/, Schedule /*schedule*/ = {}) {
  using request = lt::detail::request_for<Y{}, cpu, Schedule{}>;
  const auto& steps = lt::detail::planned::steps<request>;
  lt::index_t written = 0;
  for (int number = 0; number < steps.count; ++number)
    written += lt::detail::static_count(request::nodes::view[steps.steps[number].root].type->shape);
  return written == lt::detail::static_count(lt::detail::type_of<Y>.shape);
}

constexpr auto x = lt::input<"x", float, dyn, 6, 5, 7>;
constexpr auto sums = x | lt::conv2d(param<"w", float, 6, 6, 1, 1>);
constexpr auto biased = sums | lt::bias_add(param<"b", float, 6>);
constexpr auto scale = param<"scale", float, 6, 1, 1>;
constexpr auto shift = param<"shift", float, 1, 6, 1, 1>;
const support::sweep batches{.runs = {{{1, 6, 5, 7}}, {{3, 6, 5, 7}}}};

constexpr auto shuffled(auto image) {
  return image | lt::reshape(shape<lt::keep, 2, 3, 5, 7>) | lt::transpose(lt::perm<0, 2, 1, 3, 4>) |
         lt::reshape(shape<lt::keep, 6, 5, 7>);
}

TEST_CASE("scales and shifts go into a layer's weights and bias") {
  constexpr auto by_hand = (scale * (biased - shift)) * (scale * scale + lt::lit<1>)+shift;
  constexpr auto vector = param<"v", float, 6>;
  constexpr auto normed = x | lt::conv2d(param<"d", float, 6, 1, 1, 1>, lt::groups<6>) |
                          lt::batch_norm(vector, param<"b", float, 6>, vector, vector * vector);
  // The weights are square, so that a scale along the wrong axis would fit too.
  constexpr auto rows =
      (x | lt::linear(param<"l", float, 7, 7>)) * param<"s", float, 1, 7> + param<"t", float, 7>;
  constexpr auto y = lt::outputs(by_hand, normed, rows);
  for (const char* const name : {"subtract", "multiply", "batch_norm"}) {
    CHECK(count_of(name, y, cpu) == 0);
    CHECK(count_of(name, y, lt::target::reference) > 0);
  }
  static_assert(count_of("bias_add", y, cpu) == 2 && count_of("add", y, cpu) == 1);
  support::oracle(y, batches).check(cpu);
}

TEST_CASE("only constants with a value for each channel are folded") {
  static_assert(count_of("multiply", sums * scale, cpu) == 0);
  static_assert(count_of("multiply", sums * param<"s", float, 7>, cpu) == 1);
  static_assert(count_of("multiply", sums * lt::input<"s", float, 6, 1, 1>, cpu) == 1);
  static_assert(count_of("multiply", sums * lt::lit<9>, cpu) == 1);
  static_assert(count_of("divide", sums / scale, cpu) == 1);
}

TEST_CASE("a bias and an activation go back to a layer through views that keep the bias's axis") {
  constexpr auto rows = sums | lt::transpose(lt::perm<0, 2, 1, 3>) | lt::unsqueeze(lt::axes<0>) |
                        lt::transpose(lt::perm<1, 3, 2, 0, 4>);
  constexpr auto shifted = rows | lt::bias_add(param<"b", float, 6>);
  constexpr auto gated = (shifted * lt::sigmoid(shifted)) | lt::clip(lt::lit<0>, lt::lit<1>);
  static_assert(is_one_copy(gated));
  static_assert(is_one_copy(gated, lt::at(sums, lt::algorithm::direct)));
  support::oracle(gated, batches).check(cpu);

  // Each has six values along an axis that is not the layer's channels.
  constexpr auto square = lt::input<"x", float, dyn, 6, 6, 7> |
                          lt::conv2d(param<"w", float, 6, 6, 1, 1>) |
                          lt::transpose(lt::perm<0, 2, 1, 3>);
  const support::sweep squares{.runs = {{{2, 6, 6, 7}}}};
  support::oracle(square | lt::bias_add(param<"b", float, 6>), squares).check(cpu);
  support::oracle(lt::maximum(square, scale), squares).check(cpu);
}

struct square_rows : lt::custom_op {
  static constexpr std::string_view name = "square_rows";
  static constexpr int arity = 1;
  static constexpr auto kind = lt::op_kind::elementwise;
  static constexpr lt::tensor_type shape(lt::message& why, const lt::tensor_type& rows) {
    if (rows.rank() != 2) why.add({"it needs a matrix"});
    return rows;
  }
  template <class V>
  static V apply(V value) {
    return value * value;
  }
};

TEST_CASE("a user's operator type sees only the shape that it was given") {
  support::oracle(lt::function_for<square_rows>{}(sums | lt::flatten()), batches).check(cpu);
}

TEST_CASE("results, shared values and nodes that a directive or a region names are kept") {
  constexpr auto y = biased * scale;
  static_assert(count_of("multiply", y, cpu, lt::at(y, lt::algorithm::direct)) == 0);
  static_assert(count_of("multiply", y, cpu, lt::at(sums, lt::algorithm::direct)) == 1);
  static_assert(count_of("multiply", y, cpu, lt::everywhere(lt::materialize)) == 1);
  static_assert(count_of("multiply", lt::outputs(y, biased), cpu) == 1);
  static_assert(count_of("multiply", y + sums, cpu) == 1);
  static_assert(count_of("multiply", lt::partition(y, lt::region<"front">(biased)), cpu) == 1);
}

TEST_CASE("a shuffle or a constant gather of channels goes into the weights beside it") {
  constexpr auto activated = biased * (biased | lt::sigmoid()) - scale;
  constexpr auto after = shuffled(x) | lt::conv2d(param<"r", float, 6, 6, 1, 1>);
  constexpr auto y = lt::outputs(shuffled(activated), after);
  static_assert(count_of("transpose", y, cpu) == 0 && count_of("silu", y, cpu) == 1);
  support::oracle(y, batches).check(cpu);

  constexpr auto grouped = shuffled(x) | lt::conv2d(param<"g", float, 6, 3, 1, 1>, lt::groups<2>);
  static_assert(count_of("transpose", shuffled(grouped), cpu) == 2);
  static_assert(count_of("transpose", shuffled(biased + x), cpu) == 1);
}

TEST_CASE("a layer computes the phases of an upsampling one after another") {
  constexpr auto image = lt::input<"image", float, dyn, 2, dyn, dyn>;
  constexpr auto shuffle = image | lt::conv2d(param<"s", float, 12, 2, 1, 1>) |
                           lt::bias_add(param<"b", float, 12>) |
                           lt::depth_to_space(lt::block_size<2>, lt::pixel_shuffle_order);
  constexpr auto cropped =
      image | lt::conv_transpose2d(param<"t", float, 2, 3, 4, 3>, lt::stride<2, 3>,
                                   lt::padding<1, 0, 2, 1>, lt::output_padding<1, 2>);
  constexpr auto y = lt::outputs(shuffle, cropped);
  static_assert(count_of("depth_to_space", y, cpu) == 0);
  // The interleaving that takes its place has the strides for its window.
  CHECK(lt::explain(cropped, cpu).find("window<2, 3>") != std::string::npos);
  support::oracle(y, {.runs = {{{1, 2, 1, 1}}, {{2, 2, 5, 7}}}}).check(cpu);
}

TEST_CASE("what a gather leaves out is not computed, and dropped nodes still have extents") {
  constexpr auto indices = param<"indices", lt::i32, 4>;
  constexpr auto y = biased | lt::gather(indices, axis<1>);
  static_assert(count_of("gather", y, cpu) == 0);
  static_assert(count_of("gather", y, cpu, lt::at(y, lt::algorithm::generic)) == 1);
  const lt::i32 picked[] = {5, -6, 2, 5};
  const auto weights = support::random_tensor<float>({6, 6, 1, 1}, 1);
  const auto bias = support::random_tensor<float>({6}, 2);
  const auto image = support::random_tensor<float>({2, 6, 5, 7}, 3);
  const auto compiled_for = [&](auto target) {
    return lt::compile(y, target, indices = picked, param<"w", float, 6, 6, 1, 1> = weights,
                       param<"b", float, 6> = bias);
  };
  auto net = compiled_for(cpu);
  const auto found = net(x = image);
  const auto expected = compiled_for(lt::target::reference)(x = image);
  REQUIRE(found.extents() == expected.extents());
  for (lt::index_t i = 0; i < 2 * 4 * 5 * 7; ++i)
    CHECK(found.data()[i] == doctest::Approx(expected.data()[i]).epsilon(1e-5));
  CHECK(net.extents_of(sums, x = lt::extents{9, 6, 5, 7}) == lt::extents{9, 6, 5, 7});
}

TEST_CASE("slices and splits go before a concatenation, so that a chain is one copy") {
  constexpr auto z = lt::input<"z", float, dyn, 3, 5, 7>;
  constexpr auto both = lt::concat(x | lt::slice(axis<1>, range<2, 5>), z, axis<1>);
  constexpr auto cut = lt::concat(z, x, z, axis<1>) | lt::to_nhwc() |
                       lt::slice(axis<3>, range<1, 11, 3>) | lt::slice(axis<1>, range<4, 0, -2>);
  constexpr auto within = lt::concat(z, x, axis<1>) | lt::slice(axis<1>, range<2, 8>);
  constexpr auto regrouped = x | lt::flatten() | lt::reshape(shape<lt::keep, 2, 3, 35>) |
                             lt::transpose(lt::perm<0, 3, 2, 1>);
  static_assert(is_one_copy(shuffled(both)) && is_one_copy(cut) && is_one_copy(within) &&
                is_one_copy(regrouped));
  static_assert(!is_one_copy(within, lt::at(within, lt::parallel<lt::dim::n>)));
  constexpr auto y = lt::outputs(shuffled(both), cut, within, regrouped);
  support::oracle(y, batches).check(cpu);
}

TEST_CASE("layers write in place through a shuffle, and through a split that is joined again") {
  constexpr auto low = sums | lt::slice(axis<1>, range<0, 2>);
  constexpr auto high = sums | lt::slice(axis<1>, range<2, 6>);
  constexpr auto extra = high | lt::conv2d(param<"e", float, 3, 4, 1, 1>);
  constexpr auto rejoined = lt::concat(extra, low, high, axis<1>);
  constexpr auto swapped = lt::concat(extra, high, low, axis<1>);
  constexpr auto half = x | lt::conv2d(param<"h", float, 3, 6, 1, 1>);
  constexpr auto dealt = shuffled(lt::concat(half, half | lt::relu(), axis<1>));
  static_assert(is_one_copy(rejoined) && !is_one_copy(swapped) && is_one_copy(dealt));
  support::oracle(lt::outputs(rejoined, swapped, dealt), batches).check(cpu);
}

TEST_CASE("literals are cast before they are chosen between") {
  constexpr auto mask = lt::where(x > lt::lit<0>, lt::lit<300>, lt::lit<-1>) | lt::cast<lt::u8>();
  static_assert(count_of("cast", mask, cpu) == 0);
  support::oracle(mask, batches).check(cpu);
}

TEST_CASE("a slice of a concatenation keeps the checks of extents") {
  constexpr auto a = lt::input<"a", float, dyn, 2, 3, 3>;
  constexpr auto b = lt::input<"b", float, dyn, 2, 3, 3>;
  constexpr auto both = lt::concat(a, b, axis<1>);
  const auto one = support::random_tensor<float>({1, 2, 3, 3}, 1);
  const auto five = support::random_tensor<float>({5, 2, 3, 3}, 2);
  auto first = lt::compile(both | lt::slice(axis<1>, range<0, 2>), cpu);
  CHECK_THROWS_AS((void)first(a = one, b = five), lt::error);

  constexpr auto image = lt::input<"image", float, 1, 4, 3, 3>;
  constexpr auto y = lt::substitute(image | lt::slice(axis<1>, range<1, 3>), image, both);
  CHECK(lt::compile(y, cpu)(a = one, b = one)(0, 1, 2, 2) == one(0, 0, 2, 2));
}

}  // namespace
}  // namespace plan_test::simplify_test
