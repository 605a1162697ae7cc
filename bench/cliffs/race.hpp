// Checks some pipelines against the reference target, times them in turns, and prints a line of
// tab-separated figures for each.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <exception>
#include <functional>
#include <loomtile/loomtile.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>
// After the umbrella header.
#include <loomtile/measure/made_up.hpp>
#include <loomtile/measure/timing.hpp>

namespace cliffs {

namespace lt = loomtile;

struct contender {
  std::string name;
  std::function<void()> run;
  std::size_t result_bytes = 0;
  std::size_t workspace_bytes = 0;
  int kernels = 0;
  int scalar_kernels = 0;
};

struct setting {
  lt::extents shape{};          ///< of the inputs, where theirs are `dyn`
  lt::extents checked_shape{};  ///< a smaller one, where the reference target would take minutes
  int threads = 1;
};

template <lt::expression Input>
lt::tensor<lt::element_t<Input>> made_up(Input /*input*/, const lt::extents& shape) {
  lt::tensor<lt::element_t<Input>> data(shape.rank() > 0 ? shape
                                                         : lt::detail::type_of<Input>.shape);
  lt::detail::make_up(data.data(), data.extents(), Input::root::op::name, 1);
  return data;
}

/// Values must be within 1e-4 of the largest expected one.
template <class T>
void require_close(const std::string& name, const lt::tensor<T>& found,
                   const lt::tensor<T>& expected) {
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  const auto is_close = [&](double a, double b) { return std::abs(a - b) <= 1e-4 * largest; };
  if (!std::ranges::equal(found, expected, is_close))
    throw std::runtime_error(name + " differs from the reference target");
}

contender scheduled(const std::string& name, const setting& given, lt::schedule auto schedule,
                    lt::expression auto y, lt::expression auto... inputs) {
  const lt::detail::made_up_params params;
  const auto team = lt::openmp(given.threads);
  auto net = lt::compile(y, lt::target::cpu, schedule, params);
  const lt::extents checked = given.checked_shape.rank() > 0 ? given.checked_shape : given.shape;
  require_close(
      name, net(team, (inputs = made_up(inputs, checked))...),
      lt::compile(y, lt::target::reference, params)((inputs = made_up(inputs, checked))...));

  const auto with_data = [&](const auto&... data) {
    auto out = net(team, (inputs = data)...);
    const auto plan = lt::plan_of(y, lt::target::cpu, schedule);
    return contender{name,
                     [=]() mutable { net.run(team, (inputs = data)..., y = out); },
                     sizeof(*out.data()) * static_cast<std::size_t>(out.size()),
                     net.workspace_bytes(),
                     plan.kernels,
                     plan.scalar_kernels};
  };
  return with_data(made_up(inputs, given.shape)...);
}

contender sized(const std::string& name, const setting& given, auto y, auto... inputs) {
  return scheduled(name, given, lt::empty_schedule, y, inputs...);
}

contender plain(const std::string& name, auto y, auto... inputs) {
  return sized(name, {}, y, inputs...);
}

inline contender memcpy_of(std::size_t bytes) {
  const lt::extents shape{bytes};
  lt::tensor<lt::u8> from(shape);
  std::ranges::fill(from, 1);
  return {"memcpy",
          [bytes, from, to = from]() mutable { std::memcpy(to.data(), from.data(), bytes); }};
}

class race {
 public:
  /// The program's one argument is the seconds that all of its `heats` may take.
  race(int argc, char** argv, int heats) : seconds_((argc > 1 ? std::stod(argv[1]) : 2) / heats) {}

  /// The median time of each.
  std::vector<double> seconds_of(const std::vector<contender>& all) const {
    const auto seconds_for = [&](std::size_t i, int runs) {
      all[i].run();
      return lt::detail::host_seconds_of([&] {
        for (int run = 0; run < runs; ++run) all[i].run();
      });
    };
    std::vector<int> runs(all.size());
    for (std::size_t i = 0; i < all.size(); ++i)
      runs[i] = lt::detail::size_turn(2e-3, [&](int count) { return seconds_for(i, count); }).runs;
    const auto times = lt::detail::time_in_turns(all.size(), {5, seconds_}, [&](std::size_t i) {
      return seconds_for(i, runs[i]) / runs[i];
    });
    std::vector<double> medians(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) medians[i] = lt::detail::quantile(times[i], 0.5);
    return medians;
  }

  /// Each one's ratio is its time over that of the first.
  void heat(const std::vector<contender>& all) const {
    [[maybe_unused]] static const int heading =
        std::puts("case\tmicroseconds\tagainst\tratio\tkernels\tscalar\tworkspace");
    const std::vector<double> seconds = seconds_of(all);
    const double first = seconds[0];
    for (std::size_t i = all[0].kernels == 0 ? 1 : 0; i < all.size(); ++i) {
      const double own = seconds[i];
      std::printf("%s\t%.1f\t%.1f\t%.2f\t%d\t%d\t%zu\n", all[i].name.c_str(), own * 1e6,
                  first * 1e6, own / first, all[i].kernels, all[i].scalar_kernels,
                  all[i].workspace_bytes);
    }
  }

 private:
  double seconds_;
};

}  // namespace cliffs
