// loomtile's side of a network, built beside an imported model.hpp with its inputs' names in INPUT.
// It speaks as children.py describes. With EXPLAINS, `profile` gives the plan and its times, and
// `facts` a line of JSON. With PREALLOCATES, there is one result, and every run writes it to the
// same tensor. With TUNES, `tune SECONDS` gives what that tries and gains. IN_BF16 sets the
// precision.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <loomtile/io.hpp>
#include <loomtile/thread_pool.hpp>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "model.hpp"
// After the umbrella header, which that includes.
#include <loomtile/measure/peak.hpp>
#include <loomtile/measure/profile.hpp>
#if defined(TUNES)
#include <loomtile/measure/tune.hpp>
#endif

namespace lt = loomtile;

namespace model::side {
constexpr std::tuple inputs{INPUT};
#if defined(IN_BF16)
constexpr auto schedule = lt::everywhere(lt::precision::bf16);
#else
constexpr auto schedule = lt::empty_schedule;
#endif
}  // namespace model::side

/// Loads input_K.npy for each of the inputs.
template <class... Inputs>
static auto load_inputs(const std::filesystem::path& folder, std::tuple<Inputs...> /*inputs*/) {
  int place = 0;
  return std::tuple{lt::load_npy<lt::element_t<Inputs>>(
      folder / ("input_" + std::to_string(place++) + ".npy"))...};
}

template <std::size_t... Place>
static auto bind_inputs(const auto& data, std::index_sequence<Place...> /*places*/) {
  return std::tuple{(std::get<Place>(model::side::inputs) = std::get<Place>(data))...};
}

#if defined(EXPLAINS)
/// The least time that copying a tensor takes.
template <class T>
static double memcpy_seconds(const lt::tensor<T>& from) {
  lt::tensor<T> to(from.extents());
  void* volatile destination = to.data();  // or the copies would be dropped
  const auto bytes = sizeof(T) * static_cast<std::size_t>(from.size());
  double least = 1;
  for (int trial = 0; trial < 50; ++trial) {
    least = std::min(
        least, lt::detail::host_seconds_of([&] { std::memcpy(destination, from.data(), bytes); }));
  }
  return least;
}
#endif

int main(int /*argc*/, char** argv) try {
  const std::filesystem::path folder = argv[1];
  const lt::thread_pool threads(std::stoi(argv[2]));
  const auto data = load_inputs(folder, model::side::inputs);
  const auto inputs =
      bind_inputs(data, std::make_index_sequence<std::tuple_size_v<decltype(data)>>{});
  const lt::weights_file weights = lt::load_weights(folder / "model.safetensors");
  auto net = lt::compile(model::network, lt::target::cpu, model::side::schedule, weights);
  const auto call = [&](const auto&... bindings) { return net(threads, bindings...); };
#if defined(PREALLOCATES)
  auto kept = std::apply(call, inputs);
  const auto run = [&]() -> const auto& {
    const auto output = (lt::result<0>(model::network) = std::get<0>(kept));
    std::apply([&](const auto&... bindings) { net.run(threads, bindings..., output); }, inputs);
    return kept;
  };
#else
  const auto run = [&] { return std::apply(call, inputs); };
#endif
#if defined(EXPLAINS)
  const auto subject_for = [&](const auto&... bindings) {
    return lt::bench::subject("", model::network, lt::target::cpu, model::side::schedule, weights,
                              bindings...);
  };
#endif
  run();
  std::cout << "ready" << std::endl;

  for (std::string request; std::cin >> request;) {
    if (request == "save") {
      int place = 0;
      const auto save = [&](const auto& result) {
        lt::save_npy(folder / ("result_" + std::to_string(place++) + ".npy"), result);
      };
      std::apply([&](const auto&... results) { (save(results), ...); }, run());
      std::cout << "saved" << std::endl;
#if defined(EXPLAINS)
    } else if (request == "profile") {
      const auto whole = std::apply(subject_for, inputs);
      std::cout << lt::explain(net) << lt::bench::profile(whole) << "The core's peak is "
                << lt::bench::peak_operations() / 1e9 << " G operations/s\n";
    } else if (request == "facts") {
      const auto whole = std::apply(subject_for, inputs);
      constexpr auto plan = lt::plan_of(model::network, lt::target::cpu);
      std::cout << R"({"kernels": )" << plan.kernels << R"(, "scalar_kernels": )"
                << plan.scalar_kernels << R"(, "workspace_bytes": )" << net.workspace_bytes()
                << R"(, "limits": {"peak": )" << whole.operations() / lt::bench::peak_operations()
                << R"(, "memcpy": )" << memcpy_seconds(std::get<0>(run())) << "}}" << std::endl;
#endif
#if defined(TUNES)
    } else if (request == "tune") {
      lt::bench::tuning how{.progress = nullptr};
      std::cin >> how.seconds;
      const auto tune = [&](const auto&... bindings) {
        return lt::bench::tune(model::network, lt::target::cpu, how, weights, bindings...);
      };
      const auto found = std::apply(tune, inputs);
      std::cout << found.times << "The empty schedule's time over the best: " << found.speed
                << '\n';
#endif
    } else {
      run();
      const int count = std::stoi(request);
      const auto runs = [&] {
        for (int i = 0; i < count; ++i) run();
      };
      std::cout << lt::detail::host_seconds_of(runs) / count << std::endl;
    }
  }
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
