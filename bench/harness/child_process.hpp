// A program that runs beside this one, on the same processor core, and answers requests through
// pipes.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// Sending and receiving throw if the child has ended.
class child_process {
 public:
  explicit child_process(std::vector<std::string> command);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  /// Closes the child's input, and waits for it to end.
  ~child_process();

  void send_line(const std::string& line);
  void send(std::span<const float> values);
  std::string receive_line();
  std::vector<float> receive_floats(std::size_t count);

 private:
  void send_bytes(std::span<const std::byte> bytes);
  void require_alive(bool succeeded) const;

  std::string title_;
  pid_t id_ = 0;
  std::FILE* requests_ = nullptr;
  std::FILE* answers_ = nullptr;
};

}  // namespace bench
