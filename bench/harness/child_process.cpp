#include "harness/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>

extern char** environ;

namespace bench {
namespace {

struct pipe_ends {
  int read, write;
};

/// Later children must not inherit the pipe, or this child would never see its input close.
pipe_ends open_pipe() {
  int ends[2];
  if (pipe(ends) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return {ends[0], ends[1]};
}

}  // namespace

child_process::child_process(std::vector<std::string> command) : title_(command.back()) {
  std::signal(SIGPIPE, SIG_IGN);  // a write then fails, and is reported
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

  const pipe_ends input = open_pipe();
  const pipe_ends output = open_pipe();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.read, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.write, STDOUT_FILENO);
  const int fault = posix_spawn(&id_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(input.read);
  close(output.write);
  if (fault != 0) {
    close(input.write);
    close(output.read);
    throw std::system_error(fault, std::generic_category(), "cannot start " + command[0]);
  }
  requests_ = fdopen(input.write, "w");
  answers_ = fdopen(output.read, "r");
}

child_process::~child_process() {
  std::fclose(requests_);
  std::fclose(answers_);
  waitpid(id_, nullptr, 0);
}

void child_process::send_line(const std::string& line) {
  const std::string whole = line + '\n';
  send_bytes(std::as_bytes(std::span(whole)));
}

void child_process::send(std::span<const float> values) { send_bytes(std::as_bytes(values)); }

std::string child_process::receive_line() {
  std::string line;
  for (int next = std::fgetc(answers_); next != '\n'; next = std::fgetc(answers_)) {
    require_alive(next != EOF);
    line += static_cast<char>(next);
  }
  return line;
}

std::vector<float> child_process::receive_floats(std::size_t count) {
  std::vector<float> values(count);
  require_alive(std::fread(values.data(), sizeof(float), count, answers_) == count);
  return values;
}

void child_process::send_bytes(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  require_alive(std::fwrite(bytes.data(), 1, bytes.size(), requests_) == bytes.size() &&
                std::fflush(requests_) == 0);
}

void child_process::require_alive(bool succeeded) const {
  if (!succeeded) throw std::runtime_error(title_ + " ended early");
}

}  // namespace bench
