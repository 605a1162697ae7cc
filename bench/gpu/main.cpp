// Times each row on the GPU beside cuDNN, and prints a table in Markdown. Arguments pick rows.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <optional>
#include <stdexcept>

#include "gpu/side.hpp"

namespace bench::gpu {
namespace {

constexpr int rounds = 15;

/// cuDNN's time over loomtile's.
const std::map<std::string, double> targets{
    {"lenet_b1", 2},   {"lenet_b256", 2},   {"hd_frame", 2},      {"resnet_stem", 1.3},
    {"dw_sep", 1.3},   {"mbv2_block", 1.3}, {"res3x3_56", 0.8},   {"res3x3_14", 0.8},
    {"res3x3_7", 0.8}, {"pointwise", 0.8},  {"cifar_block", 0.8}, {"vgg_block", 0.8}};

double relative_error(const std::vector<float>& actual, const std::vector<float>& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double wanted = expected[i];
    error += (actual[i] - wanted) * (actual[i] - wanted);
    size += wanted * wanted;
  }
  return std::sqrt(error / size);
}

/// A row's input in both layouts, and what must come of it.
struct row_data {
  explicit row_data(const workload& row)
      : host(make_operands(row)),
        planar(host.input),
        interleaved(to_channels_last(host.input, row.input())),
        output(std::vector<float>(row.output().size())),
        expected_planar(planar_output_of(row, host)),
        expected_interleaved(to_channels_last(expected_planar, row.output())) {}

  operands host;
  device_floats planar, interleaved, output;
  std::vector<float> expected_planar, expected_interleaved;
};

/// A contender whose output was found to be right.
class timed {
 public:
  timed(contender&& entry, const row_data& data, precision products)
      : entry_(std::move(entry)), calls_([&] {
          entry_.enqueue((entry_.input_is_planar ? data.planar : data.interleaved).data(),
                         data.output.data());
        }) {
    require(cudaMemsetAsync(data.output.data(), 0, data.output.bytes(), stream()));
    calls_.microseconds();
    const double error =
        relative_error(data.output.values(),
                       entry_.output_is_planar ? data.expected_planar : data.expected_interleaved);
    if (!(error <= (products == precision::f32 ? 5e-5 : 3e-3)))
      throw std::runtime_error(method() + " is off by " + std::to_string(error));
  }

  const std::string& method() const { return entry_.method; }
  void take_turn() { times_.push_back(calls_.microseconds()); }
  double median() {
    std::ranges::sort(times_);
    return times_[times_.size() / 2];
  }

 private:
  contender entry_;
  replay calls_;
  std::vector<double> times_;
};

/// Returns whether cuDNN ran in both layouts, and any target was met.
bool compare(const row_case& each, const row_data& data) {
  timed ours(each.prepare(each.row, data.host), data, each.products);
  std::vector<timed> theirs;
  for (const bool planar : {true, false}) {
    try {
      if (prepare_cudnn)
        theirs.emplace_back(prepare_cudnn(each.row, data.host, each.products, planar), data,
                            each.products);
    } catch (const std::runtime_error& fault) {
      std::fprintf(stderr, "%s: a layout of cuDNN's is left out: %s\n", each.name.c_str(),
                   fault.what());
    }
  }
  for (int round = 0; round < rounds; ++round) {
    ours.take_turn();
    for (timed& other : theirs) other.take_turn();
  }
  std::printf("%s | %.1f | ", ours.method().c_str(), ours.median());
  if (theirs.empty()) {
    std::printf("absent | | | |\n");
    return false;
  }
  timed& best = *std::ranges::min_element(theirs, {}, &timed::median);
  const double ratio = best.median() / ours.median();
  const double target = targets.contains(each.name) ? targets.at(each.name) : 0;
  std::printf("%.1f | %.2f | %.1f%s | %s%s |\n", best.median(), ratio, target,
              ratio < target ? " MISSED" : "", best.method().c_str(),
              theirs.size() < 2 ? "; the other layout FAILED" : "");
  return ratio >= target && theirs.size() == 2;
}

bool run(const std::vector<std::string>& names) {
  cudaDeviceProp device{};
  require(cudaGetDeviceProperties(&device, 0));
  std::printf("%s, cuDNN %zu. Times are in microseconds.\n\n", device.name,
              prepare_cudnn ? cudnn_version() : 0);
  std::printf(
      "| row | batch | products | layouts | loomtile | cuDNN | ratio | target | cuDNN's method "
      "|\n|---|--:|---|---|--:|--:|--:|--:|---|\n");
  constexpr const char* precisions[] = {"f32", "tf32", "f16"};
  bool all_met = true;
  std::optional<row_data> data;
  const row_case* last = nullptr;
  for (const row_case& each : cases) {
    if (!names.empty() && std::ranges::count(names, each.name) == 0) continue;
    if (last == nullptr || last->name != each.name || last->row.input().n != each.row.input().n)
      data.emplace(each.row);
    last = &each;
    std::printf("| %s | %d | %s | ", each.name.c_str(), each.row.input().n,
                precisions[static_cast<int>(each.products)]);
    try {
      all_met = compare(each, *data) && all_met;
    } catch (const std::runtime_error& fault) {
      std::printf("FAILED: %s | | | | | |\n", fault.what());
      all_met = false;
    }
    std::fflush(stdout);
  }
  return all_met && last != nullptr;
}

}  // namespace
}  // namespace bench::gpu

int main(int argc, char** argv) {
  try {
    return bench::gpu::run({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::runtime_error& fault) {
    std::fprintf(stderr, "gpu_bench: %s\n", fault.what());
    return 1;
  }
}
