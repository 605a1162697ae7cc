// Runs the cases that the arguments name, or all of them. `--list` prints their names.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "gpu/cases.hpp"

namespace bench::gpu {

void print_result(const label& of, const fields& values) {
  std::string line = "result\tname=" + of.name + "\tgroup=" + of.group;
  for (auto [key, value] : values) {
    std::ranges::replace(value, '\t', ' ');
    std::ranges::replace(value, '\n', ' ');
    line.append("\t").append(key).append("=").append(value);
  }
  std::puts(line.append("\tend").c_str());
  std::fflush(stdout);
}

namespace {

void print_names() {
  std::string last;
  for (const bench_case& each : cases) {
    if (std::exchange(last, each.of.name) != each.of.name) std::puts(last.c_str());
  }
}

/// Stops at the first case that fails, and leaves its number in `current`.
bool run_from(std::size_t& current) {
  try {
    for (; current < cases.size(); ++current) cases[current].run(cases[current].of);
    return true;
  } catch (const std::exception& fault) {
    print_result(cases[current].of, {{"fault", fault.what()}});
    return false;
  }
}

/// After a kernel's fault, every call to CUDA in that process fails. So cases run in a child, and
/// a new one goes on after each that fails. This process must never call CUDA.
bool run_in_children() {
  void* shared =
      mmap(nullptr, sizeof(std::size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return std::perror("mmap"), false;
  bool all_passed = true;
  for (auto& current = *static_cast<std::size_t*>(shared); current < cases.size(); ++current) {
    const pid_t child = fork();
    if (child == 0) std::_Exit(run_from(current) ? 0 : 1);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) return std::perror("fork"), false;
    if (WIFSIGNALED(status) && current < cases.size())
      print_result(cases[current].of, {{"fault", strsignal(WTERMSIG(status))}});
    all_passed = all_passed && status == 0;
  }
  return all_passed;
}

int run(const std::vector<std::string>& names) {
  if (names == std::vector<std::string>{"--list"}) return print_names(), 0;
  for (const std::string& name : names) {
    if (std::ranges::none_of(cases, [&](const bench_case& each) { return each.of.name == name; }))
      return std::fprintf(stderr, "no case is named %s\n", name.c_str()), 2;
  }
  std::erase_if(cases, [&](const bench_case& each) {
    return !names.empty() && std::ranges::count(names, each.of.name) == 0;
  });
  return run_in_children() ? 0 : 1;
}

}  // namespace
}  // namespace bench::gpu

int main(int argc, char** argv) { return bench::gpu::run({argv + 1, argv + argc}); }
