// Plays a sound file through a model of a guitar amplifier, block by block as an audio callback
// would, and times the blocks:
//
//   tools/dev example amplifier [IN.wav OUT.wav] [--model FILE.nam] [--block N]
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "block_times.hpp"
#include "nam_file.hpp"
#include "sound_files.hpp"
#include "wavenet.hpp"

namespace lt = loomtile;

namespace {

constexpr auto live = lt::streaming(wavenet::x, lt::axis<2>) + lt::flush_subnormals;

/// The network, with a stream for each channel.
class amp {
 public:
  amp(const wavenet::weights& weights, int channels, int block)
      : net_(weights), channels_(channels) {
    net_.reserve(wavenet::x = lt::extents{channels, 1, block});
    // A stream starts with zeros in every layer, which silence does not give, since there are
    // biases. So play silence until they are forgotten, as NAM's own engine does.
    const std::vector<float> silence(static_cast<std::size_t>(channels * block));
    std::vector<float> ignored(silence.size());
    for (int played = 0; played < wavenet::reach; played += block) process(silence, ignored);
  }

  /// The audio callback. The channels are interleaved.
  void process(std::span<const float> in, std::span<float> out) {
    const lt::index_t frames = std::ssize(in) / channels_;
    const lt::strides interleaved{1, 1, channels_};
    net_.run(wavenet::x = lt::view(in.data(), {channels_, 1, frames}, interleaved),
             wavenet::y = lt::view(out.data(), {channels_, 1, frames}, interleaved));
  }

 private:
  lt::pipeline<wavenet::y, lt::target::cpu, live> net_;
  int channels_;
};

/// In place of a file: two seconds of a string that is plucked and dies away.
class plucked_string {
 public:
  static int channels() { return 1; }
  static int sample_rate() { return 48000; }

  std::span<float> read(std::span<float> room) {
    std::size_t count = 0;
    for (; count < room.size() && frame_ < 2 * sample_rate(); ++count, ++frame_) {
      const double seconds = static_cast<double>(frame_) / sample_rate();
      const double sawtooth = std::fmod(110 * seconds, 1.0) - 0.5;
      room[count] = static_cast<float>(sawtooth * std::exp(-60 * seconds * seconds));
    }
    return room.first(count);
  }

 private:
  int frame_ = 0;
};

void require_finite(std::span<const float> samples, const std::string& what) {
  if (!std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }))
    throw std::runtime_error(what + " has a sample that is not finite");
}

amplifier::block_times play(auto& source, const wavenet::weights& weights, int block, auto write) {
  amp effect(weights, source.channels(), block);
  std::vector<float> in(static_cast<std::size_t>(source.channels() * block)), out(in.size());
  amplifier::block_times times;
  for (auto dry = source.read(in); !dry.empty(); dry = source.read(in)) {
    require_finite(dry, "the input");
    const auto wet = std::span(out).first(dry.size());
    const auto start = std::chrono::steady_clock::now();
    effect.process(dry, wet);
    const auto taken = std::chrono::steady_clock::now() - start;
    times.add(std::chrono::duration<double, std::micro>(taken).count());
    require_finite(wet, "the model's output");
    write(wet);
  }
  return times;
}

void report(const amplifier::block_times& times, int block, int sample_rate) {
  const double budget = 1e6 * block / sample_rate;
  std::printf("%lld blocks of %d samples at %d Hz, with a budget of %.1f us each\n",
              static_cast<long long>(times.count()), block, sample_rate, budget);
  if (times.count() == 0) return;
  const auto row = [&](const char* title, double time) {
    std::printf("%-16s %10.1f us %7.1f%% of the budget\n", title, time, 100 * time / budget);
  };
  row("median", times.percentile(50));
  row("99th percentile", times.percentile(99));
  row("worst", times.worst());
}

void require_distinct(const std::string& out, const std::string& other, const std::string& role) {
  std::error_code absent;
  if (std::filesystem::equivalent(out, other, absent))
    throw std::runtime_error(out + ": is also the " + role + ", so give the output another name");
}

void require_rate(const std::string& path, int rate, double of_model) {
  if (std::abs(rate - of_model) < 1) return;
  std::ostringstream text;
  text << path << ": its sample rate is " << rate << " Hz, but the model is for " << of_model
       << " Hz, so resample it first";
  throw std::runtime_error(text.str());
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Plays sound through Neural Amp Modeler's standard WaveNet, and times the blocks.");
  std::string in, out, model_path;
  int block = 64;
  auto* has_in = app.add_option("in", in, "a sound file; without it, a made-up signal");
  auto* has_out = app.add_option("out", out, "the WAV to write, of 32-bit floats");
  has_in->check(CLI::ExistingFile)->needs(has_out);
  app.add_option("--model", model_path, "a .nam file; without it, made-up weights")
      ->check(CLI::ExistingFile);
  app.add_option("--block", block, "samples in a block")
      ->check(CLI::Range(1, 65536))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  std::optional<amplifier::nam_file> model;
  if (!model_path.empty()) model.emplace(model_path);
  const wavenet::weights weights = model ? model->weights() : wavenet::made_up_weights();
  if (in.empty()) {
    plucked_string source;
    const auto discard = [](std::span<const float> /*frames*/) {};
    report(play(source, weights, block, discard), block, plucked_string::sample_rate());
    return 0;
  }

  require_distinct(out, in, "input");
  require_distinct(out, model_path, "model");
  amplifier::sound_reader source(in);
  if (model) require_rate(in, source.sample_rate(), model->sample_rate());
  amplifier::wav_writer result(out, source.channels(), source.sample_rate());
  const auto write = [&](std::span<const float> frames) { result.write(frames); };
  const amplifier::block_times times = play(source, weights, block, write);
  result.finish();
  report(times, block, source.sample_rate());
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
