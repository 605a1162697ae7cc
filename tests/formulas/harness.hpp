// What a generated case needs to become part of a program. `harness.cpp` has the rest.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "emulator/machine.hpp"
#include "support/any_pipeline.hpp"

namespace formulas {

namespace lt = loomtile;
using support::placed_tensor;

/// A file holds its rank and its extents as 64-bit numbers, and then its elements.
placed_tensor load(const std::filesystem::path& file, lt::detail::dtype type,
                   support::layout order = support::layout::dense,
                   support::guard side = support::guard::after);

/// Each param is the file of its name.
struct param_files {
  bool contains(std::string_view /*name*/) const { return true; }

  template <class T>
  lt::tensor<T> read(std::string_view name, const lt::extents& shape) const {
    const placed_tensor stored = load(folder / name, lt::detail::dtype_of<T>);
    lt::tensor<T> values(shape);
    std::copy_n(stored.view<T>().data(), values.size(), values.data());
    return values;
  }

  std::filesystem::path folder;
};

/// The threads of the next run on the host. Their tasks run one after another, the last first.
inline int thread_count = 1;

template <class Pipeline>
struct on_threads : Pipeline {
  using Pipeline::Pipeline;

  void run(const auto&... bindings) {
    const auto in_reverse = [](int count, auto task) {
      while (count > 0) task(--count);
    };
    Pipeline::run(lt::threads(thread_count, in_reverse), bindings...);
  }
};

using maker = std::unique_ptr<support::any_pipeline> (*)(const param_files&);

template <class Y, class Schedule>
std::unique_ptr<support::any_pipeline> on_cpu(const param_files& params) {
  using pipeline = on_threads<lt::pipeline<Y{}, lt::target::cpu, Schedule{}>>;
  return std::make_unique<
      support::erased_pipeline<pipeline, lt::detail::graph_of<Y>, lt::memory_space::host>>(params);
}

template <class Y, auto Target, lt::memory_space Space>
std::unique_ptr<support::any_pipeline> on(const param_files& params) {
  return support::compile_any<Space>(Y{}, Target, lt::empty_schedule, params);
}

struct makers {
  maker reference;
  maker cpu;
  maker scheduled;  ///< the same as `cpu` if there are no directives
  maker gpu;
};

bool add_case(std::string_view name, const makers& targets);

template <lt::expression Y, lt::schedule Schedule = lt::detail::schedule_list<>>
bool add_case(std::string_view name, Y /*y*/, Schedule /*directives*/ = {}) {
  return add_case(name, {.reference = on<Y, lt::target::reference, lt::memory_space::host>,
                         .cpu = on_cpu<Y, lt::detail::schedule_list<>>,
                         .scheduled = on_cpu<Y, Schedule>,
                         .gpu = on<Y, emulator::target, lt::memory_space::device>});
}

}  // namespace formulas
