// Neural Amp Modeler's .nam files, which are JSON, as far as they hold its standard WaveNet.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "wavenet.hpp"

namespace amplifier {

/// Throws, with the path and the cause, unless the file holds the network of wavenet.hpp.
class nam_file {
 public:
  explicit nam_file(const std::string& path) : path_(path) {
    parse();
    if (!at("/architecture").is_string()) fail("is JSON, but no model: it has no \"architecture\"");
    expect("/architecture", "WaveNet");
    check_version();
    if (const std::size_t stacks = at("/config/layers").size(); stacks != 2)
      refuse("the length of /config/layers", stacks, 2);
    check_stack("/config/layers/0/", 1, wavenet::wide, wavenet::narrow, false);
    check_stack("/config/layers/1/", wavenet::wide, wavenet::narrow, 1, true);
    expect("/config/head", nullptr);
    expect("/config/condition_dsp", nullptr);
    expect_if_given("/config/in_channels", 1);
  }

  /// The format takes a model that gives none to be for 48 kHz.
  double sample_rate() const {
    const json& rate = at("/sample_rate");
    if (rate.is_null()) return 48000;
    if (!rate.is_number() || rate <= 0) fail("/sample_rate is " + shown(rate) + ", not a rate");
    return rate.get<double>();
  }

  /// The last is `head_scale`. As in NAM's own engine, the config's copy of it is not used.
  wavenet::weights weights() const {
    const json& given = at("/weights");
    if (!given.is_array()) fail("/weights is " + shown(given) + ", not a list");
    std::array<float, wavenet::weights::count> list{};
    if (given.size() != list.size()) refuse("the number of weights", given.size(), list.size());
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (!given[i].is_number() ||
          std::abs(given[i].get<double>()) > double{std::numeric_limits<float>::max()})
        fail("weight " + std::to_string(i) + " is " + shown(given[i]) + ", not a finite float");
      list[i] = given[i].get<float>();
    }
    return wavenet::weights(list);
  }

 private:
  using json = nlohmann::json;

  void parse() {
    std::ifstream text(path_, std::ios::binary);
    if (!text) fail("cannot be opened");
    const auto shallow = [&](int depth, json::parse_event_t /*event*/, json& /*value*/) {
      if (depth > 64) fail("is nested too deeply to be a model");
      return true;
    };
    try {
      root_ = json::parse(text, shallow);
    } catch (const json::parse_error& fault) {
      if (text.eof()) fail("is truncated or empty: copy it again");
      // Python writes these two words, which JSON does not have.
      std::string word(3, ' ');
      text.seekg(static_cast<std::streamoff>(fault.byte) - 1).read(word.data(), 3);
      if (word == "NaN" || word == "Inf")
        fail("the number at byte " + std::to_string(fault.byte) + " is not finite");
      fail(std::string("is not JSON in UTF-8, as a .nam file is: ") + fault.what());
    } catch (const json::out_of_range& fault) {
      fail(std::string("a number is not finite: ") + fault.what());
    }
  }

  void check_version() const {
    const json& version = at("/version");
    for (const char* known : {"0.5.", "0.6.", "0.7."})
      if (version.is_string() && version.get<std::string>().starts_with(known)) return;
    fail("/version is " + shown(version) + ", and this program reads 0.5.0 to 0.7.x");
  }

  void check_stack(const std::string& stack, int in, int channels, int head, bool bias) const {
    std::vector<int> dilations(wavenet::layers);
    for (std::size_t i = 0; i < dilations.size(); ++i) dilations[i] = 1 << i;
    expect(stack + "channels", channels);
    expect(stack + "dilations", dilations);
    expect(stack + "input_size", in);
    expect(stack + "condition_size", 1);

    // Later versions spell these four differently.
    if (has(stack + "head")) {
      expect(stack + "head/out_channels", head);
      expect(stack + "head/kernel_size", 1);
      expect(stack + "head/bias", bias);
    } else {
      expect(stack + "head_size", head);
      expect(stack + "head_bias", bias);
    }
    expect_of_layers(stack + (has(stack + "kernel_sizes") ? "kernel_sizes" : "kernel_size"),
                     wavenet::taps);
    expect_of_layers(stack + "activation", "Tanh");
    if (has(stack + "gating_mode")) {
      expect_of_layers(stack + "gating_mode", "none");
    } else {
      expect_if_given(stack + "gated", false);
    }

    // They also have these options, which the standard network leaves alone.
    expect_if_given(stack + "bottleneck", channels);
    expect_if_given(stack + "head1x1/active", false);
    expect_if_given(stack + "layer1x1/active", true);
    for (const char* groups : {"groups_input", "groups_input_mixin", "layer1x1/groups"})
      expect_if_given(stack + groups, 1);
    for (const char* place :
         {"conv_pre", "conv_post", "input_mixin_pre", "input_mixin_post", "activation_pre",
          "activation_post", "layer1x1_post", "head1x1_post"}) {
      const std::string film = stack + place + "_film";
      if (has(film)) expect(at(film).is_object() ? film + "/active" : film, false);
    }
  }

  /// One value may stand for all layers, and an object for its "type".
  void expect_of_layers(const std::string& place, const json& standard) const {
    const bool listed = at(place).is_array();
    for (int i = 0; i < wavenet::layers; ++i) {
      const std::string layer = listed ? place + "/" + std::to_string(i) : place;
      expect(has(layer + "/type") ? layer + "/type" : layer, standard);
    }
  }

  void expect_if_given(const std::string& place, const json& standard) const {
    if (has(place)) expect(place, standard);
  }

  void expect(const std::string& place, const json& standard) const {
    if (at(place) != standard) refuse(place, at(place), standard);
  }

  bool has(const std::string& place) const { return !at(place).is_null(); }

  /// The value at a JSON pointer, or null.
  const json& at(const std::string& place) const {
    static const json missing;
    const json::json_pointer pointer(place);
    return root_.contains(pointer) ? root_.at(pointer) : missing;
  }

  static std::string shown(const json& value) {
    const std::string text = value.is_null() ? "missing" : value.dump(-1, ' ', true);
    return text.size() > 80 ? text.substr(0, 80) + "..." : text;
  }

  [[noreturn]] void refuse(const std::string& what, const json& given, const json& standard) const {
    fail(what + " is " + shown(given) + ", but this program runs only the standard WaveNet, " +
         "where it is " + standard.dump());
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(path_ + ": " + cause);
  }

  std::string path_;
  json root_;
};

}  // namespace amplifier
