// Writes a profile's run in Chrome's Trace Event format, which Perfetto opens.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iomanip>
#include <sstream>
#include <string>
#include <utility>

#include "loomtile/measure/markup.hpp"
#include "loomtile/measure/plain_stream.hpp"
#include "loomtile/measure/record_file.hpp"
#include "loomtile/measure/stage_times.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

class trace_writer {
 public:
  explicit trace_writer(const bench::stage_times& times) {
    out_ << std::fixed << R"({"displayTimeUnit": "ns", "traceEvents": [)" << '\n';
    write_name("process_name", 0, times.name.empty() ? "loomtile" : times.name);
    int last_thread = 0;
    for (const bench::trace_slice& each : times.slices)
      last_thread = std::max(last_thread, each.thread);
    for (int thread = 0; thread <= last_thread; ++thread) {
      out_ << ",\n";
      write_name("thread_name", thread,
                 times.is_on_device ? "GPU, each kernel timed alone"
                 : thread == 0      ? "caller"
                                    : "worker");
    }
    for (const bench::trace_slice& each : times.slices) write_slice(each);
    out_ << "\n]}\n";
  }

  std::string text() const { return out_.str(); }

 private:
  /// Perfetto takes the id 0 for a system's idle thread, so ids count from 1.
  void begin_event(char phase, int thread, const std::string& name) {
    out_ << R"({"ph": ")" << phase << R"(", "pid": 1, "tid": )" << thread + 1 << R"(, "name": )"
         << json_string(name);
  }

  void write_name(const char* of, int thread, const std::string& name) {
    begin_event('M', thread, of);
    out_ << R"(, "args": {"name": )" << json_string(name) << "}}";
  }

  /// Times are in microseconds, which Perfetto rounds down to nanoseconds. A tenth of one is added,
  /// or a task could seem to outlast the kernel that ends with it.
  void write_time(const char* key, double nanoseconds) {
    out_ << ", \"" << key << "\": " << std::setprecision(4) << (nanoseconds + 0.1) / 1000;
  }

  void write_slice(const bench::trace_slice& slice) {
    out_ << ",\n";
    begin_event('X', slice.thread, slice.name);
    out_ << R"(, "cat": )" << json_string(slice.category);
    write_time("ts", std::round(slice.begin * 1e9));
    write_time("dur", std::round(slice.end * 1e9) - std::round(slice.begin * 1e9));
    out_ << R"(, "args": {)" << std::setprecision(0);
    const char* separator = "";
    const auto write_argument = [&](const char* key, const auto& value) {
      out_ << std::exchange(separator, ", ") << '"' << key << "\": " << value;
    };
    if (slice.kernel > 0) write_argument("kernel", slice.kernel);
    if (slice.operations > 0 || slice.bytes > 0) {
      write_argument("operations", slice.operations);
      write_argument("bytes", slice.bytes);
    }
    if (!slice.part.empty()) write_argument("part", json_string(slice.part));
    out_ << "}}";
  }

  std::ostringstream out_ = plain_stream();
};

}  // namespace detail

namespace bench {

/// A profile's run as Trace Event JSON, for Perfetto. Each thread has a track.
inline std::string to_trace(const stage_times& times) { return detail::trace_writer(times).text(); }

/// Writes `to_trace(times)` to a file, whole or not at all. It throws `error` if it cannot.
inline void save_trace(const std::filesystem::path& path, const stage_times& times) {
  detail::replace_file(path, to_trace(times));
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
