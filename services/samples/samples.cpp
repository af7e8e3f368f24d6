#include "base/error.hpp"
#include "samples/readers.hpp"

namespace shoal {

Samples read_samples(GangTask& task, bool bias) {
  Input& input = task.input();
  const Input::Shape& shape = input.shape();
  if (shape.element || shape.delimiter) return samples::read_dense(task.group(), input, bias, task.options());
  if (shape.records.fixed()) fail(Fault::invalid, "rows cannot be read from fixed-size records; give a view");
  for (const auto* option : {"label", "columns"}) {
    if (task.options().contains(option)) {
      fail(Fault::invalid,
           R"(option "{}" is for a table or a view, but the input is lines; state its format)", option);
    }
  }
  return samples::read_sparse(task.group(), input, bias);
}

}  // namespace shoal
