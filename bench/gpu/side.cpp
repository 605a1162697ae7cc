#include "gpu/side.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace bench::gpu {
namespace {

/// A form that fails is reported, and the others are still timed.
void compare(const label& of, const row_data& data, precision products,
             std::vector<row_form> forms) {
  const bool compares_planar = std::ranges::any_of(forms, &row_form::is_planar);
  for (const bool planar : {true, false}) {
    if (prepare_cudnn == nullptr) break;
    forms.push_back(
        {planar, [=](const row_data& row) { return prepare_cudnn(row, products, planar); }});
  }
  contest all;
  std::vector<bool> is_planar;
  std::string faults;
  for (const row_form& form : forms) {
    try {
      all.enter(form.prepare(data), data.values.back(), tolerance_of(products));
      is_planar.push_back(form.is_planar);
    } catch (const std::exception& fault) {
      if (cudaStreamSynchronize(stream()) != cudaSuccess) throw;
      faults.append(faults.empty() ? "" : "; ").append(fault.what());
    }
  }
  const std::vector<fields> lines = all.results();
  for (std::size_t number = 0; number < lines.size(); ++number) {
    print_result(of, lines[number]);
    if (compares_planar && is_planar[number])
      print_result({of.name, of.group + ", planar"}, lines[number]);
  }
  if (!faults.empty()) throw std::runtime_error(faults);
}

}  // namespace

const row_data& data_of(const std::string& name, const workload& row) {
  static std::optional<row_data> data;
  static std::string last_name;
  if (!data || last_name != name || data->row.input().n != row.input().n) data.emplace(row);
  last_name = name;
  return *data;
}

void enter_row(const std::string& name, const workload& row, precision products,
               const std::vector<row_form>& ours) {
  const std::string group = (row.layers().size() > 1 ? "chain, batch " : "one layer, batch ") +
                            std::to_string(row.input().n) + ", " + name_of(products);
  cases.push_back(
      {{name, group}, [=](const label& of) { compare(of, data_of(name, row), products, ours); }});
}

}  // namespace bench::gpu
