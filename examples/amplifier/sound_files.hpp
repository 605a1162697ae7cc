// Sound files, a block at a time, through libsndfile. A frame is a sample of each channel.
#pragma once

#include <sndfile.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>
#include <regex>
#include <span>
#include <stdexcept>
#include <string>

namespace amplifier {

using sound_handle = std::unique_ptr<SNDFILE, decltype(&sf_close)>;

class sound_reader {
 public:
  explicit sound_reader(const std::string& path)
      : path_(path), file_(sf_open(path.c_str(), SFM_READ, &info_), &sf_close) {
    if (!file_) fail(std::string("cannot be read as sound: ") + sf_strerror(nullptr));
    refuse_if_truncated();
  }

  int channels() const { return info_.channels; }
  int sample_rate() const { return info_.samplerate; }

  /// Gives the part of `room` that it filled with frames, which is empty at the end.
  std::span<float> read(std::span<float> room) {
    const sf_count_t frames =
        sf_readf_float(file_.get(), room.data(), std::ssize(room) / channels());
    if (sf_error(file_.get()) != 0)
      fail(std::string("is damaged or truncated: ") + sf_strerror(file_.get()));
    return room.first(static_cast<std::size_t>(frames * channels()));
  }

 private:
  // libsndfile reads what there is of a short file, and says so only in its log.
  void refuse_if_truncated() const {
    constexpr double placeholder = 0x7F000000;  // what was written to a pipe claims at least this
    std::array<char, 16384> log{};
    sf_command(file_.get(), SFC_GET_LOG_INFO, log.data(), log.size());
    const std::regex short_chunk(
        R"((?:data|SSND|Data Size|riff|Riff size) +: (\d+) \(should be (\d+)\))");
    if (std::cmatch bytes; std::regex_search(log.data(), bytes, short_chunk)) {
      const double claimed = std::stod(bytes[1]);
      if (std::stod(bytes[2]) < claimed && claimed < placeholder)
        fail("is truncated: it has " + bytes.str(2) + " of its " + bytes.str(1) + " bytes");
    }
    if (std::strstr(log.data(), "File ended unexpectedly") != nullptr) fail("is truncated");
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(path_ + ": " + cause);
  }

  std::string path_;
  SF_INFO info_{};
  sound_handle file_;
};

/// Writes a WAV of floats, which do not clip. It takes the place of `path` only in `finish`.
class wav_writer {
 public:
  wav_writer(const std::string& path, int channels, int sample_rate)
      : path_(path),
        target_(std::filesystem::weakly_canonical(path)),
        draft_{target_.string() + "." + std::to_string(std::random_device{}()) + ".partial"} {
    if (!std::regex_search(path, std::regex("[.]wav$", std::regex::icase)))
      fail("the output is a WAV file, so its name must end in .wav");
    if (exists(target_) && !is_regular_file(target_)) fail("it is not a regular file");
    SF_INFO info{};
    info.channels = channels;
    info.samplerate = sample_rate;
    info.format = SF_FORMAT_RF64 | SF_FORMAT_FLOAT;
    file_.reset(sf_open(draft_.path.c_str(), SFM_WRITE, &info));
    if (!file_) fail(sf_strerror(nullptr));
    sf_command(file_.get(), SFC_RF64_AUTO_DOWNGRADE, nullptr, SF_TRUE);  // plain WAV up to 4 GB
  }

  void write(std::span<const float> frames) {
    if (sf_write_float(file_.get(), frames.data(), std::ssize(frames)) != std::ssize(frames))
      fail(sf_strerror(file_.get()));
  }

  void finish() {
    if (const int fault = sf_close(file_.release()); fault != 0) fail(sf_error_number(fault));
    if (exists(target_)) std::filesystem::permissions(draft_.path, status(target_).permissions());
    std::filesystem::rename(draft_.path, target_);
  }

 private:
  struct temporary_file {
    ~temporary_file() { std::remove(path.c_str()); }
    std::string path;
  };

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(path_ + ": cannot be written: " + cause);
  }

  std::string path_;
  std::filesystem::path target_;
  temporary_file draft_;
  sound_handle file_{nullptr, &sf_close};
};

}  // namespace amplifier
