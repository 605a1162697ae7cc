// ncnn. Its package has no headers, so ncnn_child.py runs it, and times its own turns.
#include <sstream>

#include "harness/child_process.hpp"
#include "harness/side.hpp"

namespace bench {
namespace {

enum class shape_hints : bool { omitted, given };

/// ncnn's name for a layer, and its numbered settings. A ReLU is its convolution's activation.
std::pair<std::string, std::string> spelling_of(const layer& step) {
  std::ostringstream settings;
  if (!step.is_conv()) {
    settings << "0=" << (step.kind == operation::max_pool ? 0 : 1) << " 1=" << step.window
             << " 2=" << step.stride << " 3=" << step.padding << " 5=1";  // 5: extents round down
    return {"Pooling", settings.str()};
  }
  settings << "0=" << step.output.c << " 1=" << step.window << " 3=" << step.stride
           << " 4=" << step.padding << " 5=1 6=" << step.weights().size()
           << " 9=" << (step.has_relu ? 1 : 0);
  if (step.groups == 1) return {"Convolution", settings.str()};
  settings << " 7=" << step.groups;
  return {"ConvolutionDepthWise", settings.str()};
}

/// The row as a .param file, with a semicolon for each line's end. Blobs are named by number.
std::string network_of(const workload& row, shape_hints hints) {
  std::ostringstream text;
  const auto end_layer = [&](shape result) {
    if (hints == shape_hints::given) {
      text << " -23330=4,3," << result.w << ',' << result.h << ',' << result.c;
    }
    text << ';';
  };
  const std::size_t count = row.layers().size() + 1;
  text << "7767517;" << count << ' ' << count << ";Input input 0 1 blob0";
  end_layer(row.input());
  for (std::size_t index = 1; index < count; ++index) {
    const layer& step = row.layers()[index - 1];
    const auto [type, settings] = spelling_of(step);
    text << type << " layer" << index << " 1 1 blob" << index - 1 << " blob" << index << ' '
         << settings;
    end_layer(step.output);
  }
  return text.str();
}

/// The row's parameters as a .bin file, in which four zero bytes mark weights as plain floats.
std::vector<float> model_of(const operands& data) {
  std::vector<float> model;
  for (const auto& [weights, bias, scales] : data.layers) {
    if (weights.empty()) continue;
    model.push_back(0);
    model.insert(model.end(), weights.begin(), weights.end());
    model.insert(model.end(), bias.begin(), bias.end());
  }
  return model;
}

class ncnn_runner final : public runner {
 public:
  ncnn_runner(const workload& row, const operands& data, shape_hints hints)
      : output_size_(row.output().size()) {
    const std::vector<float> model = model_of(data);
    const shape input = row.input();
    std::ostringstream sizes;
    sizes << model.size() << ' ' << input.n << ' ' << input.c << ' ' << input.h << ' ' << input.w;
    child_.send_line(network_of(row, hints));
    child_.send_line(sizes.str());
    child_.send(model);
    child_.send(data.input);
    explanation_ = child_.receive_line();
  }

  void run() override { take_turn({}); }

  double take_turn(turn calls) override {
    child_.send_line("turn " + std::to_string(calls.warm_up) + ' ' + std::to_string(calls.timed));
    return std::stod(child_.receive_line());
  }

  std::vector<float> planar_output() override {
    child_.send_line("output");
    return child_.receive_floats(output_size_);
  }

  std::string explanation() const override { return explanation_; }

 private:
  child_process child_{{LOOMTILE_NCNN_PYTHON, LOOMTILE_NCNN_CHILD}};
  std::size_t output_size_;
  std::string explanation_;
};

/// Hints, which ncnn's own optimiser writes, let it fit its choice of Winograd to the image.
std::vector<variant> prepare(const workload& row, const operands& data) {
  std::vector<variant> variants;
  if (row.is_in_bytes()) return variants;
  variants.push_back({"packed", std::make_unique<ncnn_runner>(row, data, shape_hints::omitted)});
  variants.push_back(
      {"packed, shape hints", std::make_unique<ncnn_runner>(row, data, shape_hints::given)});
  return variants;
}

const bool entered = enter_side({"ncnn", LOOMTILE_NCNN_VERSION, prepare});

}  // namespace
}  // namespace bench
