#pragma once

#include "shoal/gang.hpp"
#include "shoal/group.hpp"
#include "shoal/samples.hpp"

/// The kinds of input that `read_samples` takes. Both calls are collective.
namespace shoal::samples {

/// From LIBSVM's lines, `label feature:value …`.
Samples read_sparse(const Group& group, Input& input, bool bias);

/// From a table or a view.
Samples read_dense(const Group& group, Input& input, bool bias, const Options& options);

}  // namespace shoal::samples
