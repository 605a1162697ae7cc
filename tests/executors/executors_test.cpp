// The executors for OpenMP and oneTBB.
#include <doctest/doctest.h>
#include <omp.h>

#include <loomtile/loomtile.hpp>
#include <loomtile/onetbb.hpp>
#include <vector>

#include "support/random.hpp"
#include "support/thread_counts.hpp"

namespace {

namespace lt = loomtile;

using lt::dim;

constexpr auto x = lt::input<"x", float, 2, 3, 17, 9>;
constexpr auto y = x | lt::conv2d(lt::param<"w", float, 4, 3, 3, 3>, lt::padding<1>);
constexpr auto divisors = lt::input<"divisors", lt::i32, 4, 1, 1, 1>;
constexpr auto quotients = lt::lit<12> / divisors;

/// Each count of threads gets a new image, so that a stale result cannot pass.
void check_same_bits(auto executor_for) {
  auto net = lt::compile(y, lt::target::cpu, lt::at(y, lt::parallel<dim::h>, lt::tile<dim::w, 2>),
                         support::random_params{});
  for (const int count : {1, 2, 3, 7}) {
    CAPTURE(count);
    const auto image = support::random_tensor({2, 3, 17, 9}, static_cast<unsigned>(count));
    const auto shared = net(executor_for(count), x = image);
    CHECK(support::same_bits(shared, net(x = image)));
  }
}

void check_fault(const auto& team) {
  auto net = lt::compile(quotients, lt::target::cpu, lt::at(quotients, lt::parallel<dim::n>));
  std::vector<lt::i32> out(4);
  CHECK_THROWS_WITH_AS(net.run(team, divisors = {1, 2, 3, 0}, quotients = out),
                       doctest::Contains("divided by zero"), lt::error);
  net.run(team, divisors = {6, 4, 3, 2}, quotients = out);
  CHECK(out == std::vector<lt::i32>{2, 3, 4, 6});
}

TEST_CASE("OpenMP's threads give the same bits as one") {
  check_same_bits([](int count) { return lt::openmp(count); });
}

/// Copies its operand, and notes whether it could open a parallel region of its own.
struct probe_op : lt::custom_op {
  static constexpr std::string_view name = "probe";
  static constexpr int arity = 1;
  static inline int level = -1;

  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& input) {
    return input;
  }
  static float at(const lt::position& place, const auto& input) { return input[place]; }
  static void run_on_cpu(lt::tensor_view<float> out, lt::tensor_view<const float> input) {
    level = omp_get_level();
    for (lt::index_t i = 0; i < out.extent(0); ++i) out(i) = input(i);
  }
};

TEST_CASE("an operator's own kernel runs outside OpenMP's region, which opens again after it") {
  constexpr auto values = lt::input<"values", float, 4>;
  constexpr auto doubled = values + values;
  constexpr auto result = lt::function_for<probe_op>{}(doubled)*values;
  auto net =
      lt::compile(result, lt::target::cpu,
                  lt::at(doubled, lt::parallel<dim::n>) + lt::at(result, lt::parallel<dim::n>));
  std::vector<float> out(4);
  net.run(lt::openmp(3), values = {1, 2, 3, 4}, result = out);
  CHECK(out == std::vector<float>{2, 8, 18, 32});
  CHECK(probe_op::level == 0);
}

TEST_CASE("a run inside a parallel region does without the threads that OpenMP denies it") {
#pragma omp parallel num_threads(2)
#pragma omp critical
  check_fault(lt::openmp(4));
}

TEST_CASE("oneTBB's threads give the same bits as one") {
  check_same_bits([](int count) { return lt::onetbb(count); });
}

TEST_CASE("by default each takes all the threads that it has") {
  CHECK(lt::openmp().count == omp_get_max_threads());
  CHECK(oneapi::tbb::task_arena(3).execute([] { return lt::onetbb().count; }) == 3);
}

TEST_CASE("a fault on their threads is thrown in the caller") {
  check_fault(lt::openmp(4));
  check_fault(lt::onetbb(4));
}

}  // namespace
