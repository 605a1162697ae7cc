// Times one imported network as pytorch.py does. It runs in the folder of small_networks.py.
#include <cmath>
#include <loomtile/cuda.hpp>
#include <loomtile/io.hpp>
#include <stdexcept>

#include "gpu/contest.hpp"
#include "model.hpp"

namespace bench::gpu {
namespace {

namespace lt = loomtile;

constexpr int runs_in_graph = 20;

double relative_error(const lt::tensor<float>& actual, const lt::tensor<float>& expected) {
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.data()[i] - expected.data()[i], 2);
    norm += std::pow(expected.data()[i], 2);
  }
  return std::sqrt(error / norm);
}

void time_network(const label& of, precision products, auto schedule) {
  auto net = lt::compile(::model::network, lt::target::cuda, schedule,
                         lt::load_weights("model.safetensors"));
  const auto expected = lt::load_npy<float>("expected.npy");
  const lt::device_tensor<float> x(lt::load_npy<float>("input.npy"));
  lt::device_tensor<float> y(expected.extents());
  y.copy_from(std::vector<float>(expected.size(), NAN));
  const lt::cuda_graph graph(
      [&](auto on) {
        for (int run = 0; run < runs_in_graph; ++run)
          net.run(on, ::model::x = x.view(), ::model::y = y.view());
      },
      stream());

  graph.replay();
  const double error = relative_error(y.to_host(), expected);
  if (!is_within(error, tolerance_of(products)))
    throw std::runtime_error("loomtile is off by " + std::to_string(error));

  std::vector<double> times(timed_rounds);
  for (double& time : times) {
    graph.replay();  // keeps the GPU busy while the host launches the timed one
    time = microseconds_of([&] { graph.replay(); }) / runs_in_graph;
  }
  const auto launches = lt::plan_of(::model::network, lt::target::cuda, schedule).kernels;
  print_result(of, result_of("loomtile", std::to_string(launches) + " kernels", times));
}

template <precision Products>
bool enter_case(auto schedule) {
  cases.push_back({{LOOMTILE_NETWORK_NAME, "batch 1, " + name_of(Products)},
                   [=](const label& of) { time_network(of, Products, schedule); }});
  return true;
}

[[maybe_unused]] const bool entered =
    enter_case<precision::f32>(lt::empty_schedule) &&
    enter_case<precision::tf32>(lt::everywhere(lt::precision::tf32));

}  // namespace
}  // namespace bench::gpu
