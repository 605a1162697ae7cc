// The cost model as a shared library, for `tools/dev gpu --fit`. It needs neither nvcc nor a GPU.
#include <iterator>

#include "gpu/sample.hpp"

namespace {

using bench::gpu::sample;
using bench::gpu::model::gpu_rates;

struct rate {
  const char* name;
  double gpu_rates::*field;
};

constexpr rate all_rates[] = {{"issue", &gpu_rates::issue},
                              {"other_issue", &gpu_rates::other_issue},
                              {"mma", &gpu_rates::mma},
                              {"pass", &gpu_rates::pass},
                              {"line", &gpu_rates::line},
                              {"overlap", &gpu_rates::overlap},
                              {"unrolled_wait", &gpu_rates::unrolled_wait},
                              {"other_wait", &gpu_rates::other_wait},
                              {"slice_wait", &gpu_rates::slice_wait},
                              {"memory_wait", &gpu_rates::memory_wait},
                              {"launch", &gpu_rates::launch}};
static_assert(sizeof(gpu_rates) == std::size(all_rates) * sizeof(double), "list every rate above");

}  // namespace

extern "C" {

/// The names of a sample's fields, with spaces between them.
const char* field_names() {
  static std::string names;
  names.clear();
  sample().for_each_field([](const std::string& name, auto& /*field*/) { names += name + " "; });
  return names.c_str();
}

/// Null past the last.
const char* rate_name(std::size_t number) {
  return number < std::size(all_rates) ? all_rates[number].name : nullptr;
}

double current_rate(std::size_t number) { return gpu_rates{}.*all_rates[number].field; }

double predict_cycles(const long* fields, const double* values) {
  gpu_rates rates;
  for (const rate& each : all_rates) rates.*each.field = *values++;
  return sample::from(fields).cycles(rates);
}
}
