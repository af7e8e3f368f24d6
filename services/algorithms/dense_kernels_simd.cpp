// Only Highway's headers are used. Its library calibrates a timer as it is loaded, which would add 4 ms to
// every start of the program.

#include <array>
#include <vector>

#include "algorithms/dense_kernels.hpp"

#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithms/dense_kernels_simd.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace shoal::algorithms::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Number>
void add_squares(std::span<const Number> rows, std::size_t width, Number* sums) {
  const hn::ScalableTag<Number> tag;
  for (std::size_t row = 0; row < rows.size(); row += width) {
    for (std::size_t at = 0; at < width; at += hn::Lanes(tag)) {
      const auto values = hn::LoadU(tag, rows.data() + row + at);
      hn::StoreU(hn::MulAdd(values, values, hn::LoadU(tag, sums + at)), tag, sums + at);
    }
  }
}

/// The rows of a block are read twice, but only once from memory. They come from all four quarters of the
/// table, since the hardware fetches four streams faster than one, however that one is prefetched.
template <class Number>
class Pass {
 public:
  explicit Pass(const DensePass<Number>& pass)
      : pass_(pass), quarter_rows_(pass.signs.size() / 4), quarter_(quarter_rows_ * pass.width) {}

  /// Takes rows of each quarter from `first` on. Returns the loss, spread over the lanes.
  HWY_INLINE auto take_block(std::size_t first) {
    const Number* const rows = pass_.rows + first * pass_.width;
    HWY_ALIGN std::array<Number, rows_a_block> signs;
    HWY_ALIGN std::array<Number, rows_a_block> values;
    for (std::size_t i = 0; i < rows_a_block; ++i)
      signs[i] = pass_.signs[i % 4 * quarter_rows_ + first + i / 4];
    for (std::size_t i = 0; i < rows_a_block; i += 4) multiply(rows + i / 4 * pass_.width, &values[i]);
    auto loss = hn::Zero(tag);
    for (std::size_t i = 0; i < rows_a_block; i += hn::Lanes(tag)) {
      loss = hn::Add(loss, turn_into_slopes(&values[i], hn::Load(tag, &signs[i])));
    }
    for (std::size_t i = 0; i < rows_a_block; i += 4) accumulate(rows + i / 4 * pass_.width, &values[i]);
    return loss;
  }

 private:
  static constexpr hn::ScalableTag<Number> tag{};
  using Lanes = hn::Vec<hn::ScalableTag<Number>>;

  /// Of a row in each quarter with the weights.
  HWY_INLINE void multiply(const Number* rows, Number* products) {
    auto first = hn::Zero(tag), second = first, third = first, fourth = first;
    for (std::size_t at = 0; at < pass_.width; at += hn::Lanes(tag)) {
      const auto weights = hn::LoadU(tag, pass_.weights + at);
      first = hn::MulAdd(hn::LoadU(tag, rows + at), weights, first);
      second = hn::MulAdd(hn::LoadU(tag, rows + quarter_ + at), weights, second);
      third = hn::MulAdd(hn::LoadU(tag, rows + 2 * quarter_ + at), weights, third);
      fourth = hn::MulAdd(hn::LoadU(tag, rows + 3 * quarter_ + at), weights, fourth);
    }
    products[0] = hn::GetLane(hn::SumOfLanes(tag, first));
    products[1] = hn::GetLane(hn::SumOfLanes(tag, second));
    products[2] = hn::GetLane(hn::SumOfLanes(tag, third));
    products[3] = hn::GetLane(hn::SumOfLanes(tag, fourth));
  }

  /// Replaces products with the loss's derivatives by them, and returns the loss. No exponent is positive, so
  /// nothing overflows, and none so negative that slow subnormal numbers arise.
  HWY_INLINE static Lanes turn_into_slopes(Number* values, Lanes signs) {
    const auto one = hn::Set(tag, 1);
    const auto margins = hn::Mul(signs, hn::Load(tag, values));
    const auto farthest = hn::Set(tag, sizeof(Number) == 4 ? 30 : 100);
    const auto odds = hn::Exp(tag, hn::Neg(hn::Min(hn::Abs(margins), farthest)));
    const auto wrong = hn::Div(hn::IfThenElse(hn::Lt(margins, hn::Zero(tag)), one, odds), hn::Add(one, odds));
    hn::Store(hn::Mul(hn::Neg(signs), wrong), tag, values);
    return hn::Mul(hn::Abs(signs), hn::Sub(hn::Log1p(tag, odds), hn::Min(margins, hn::Zero(tag))));
  }

  HWY_INLINE void accumulate(const Number* rows, const Number* slopes) {
    const auto first = hn::Set(tag, slopes[0]), second = hn::Set(tag, slopes[1]);
    const auto third = hn::Set(tag, slopes[2]), fourth = hn::Set(tag, slopes[3]);
    for (std::size_t at = 0; at < pass_.width; at += hn::Lanes(tag)) {
      auto sum = hn::MulAdd(hn::LoadU(tag, rows + at), first, hn::LoadU(tag, pass_.sums + at));
      sum = hn::MulAdd(hn::LoadU(tag, rows + quarter_ + at), second, sum);
      sum = hn::MulAdd(hn::LoadU(tag, rows + 2 * quarter_ + at), third, sum);
      hn::StoreU(hn::MulAdd(hn::LoadU(tag, rows + 3 * quarter_ + at), fourth, sum), tag, pass_.sums + at);
    }
  }

  DensePass<Number> pass_;
  std::size_t quarter_rows_;
  std::size_t quarter_;
};

template <class Number>
double add_gradient(const DensePass<Number>& given, std::size_t first, std::size_t end) {
  const hn::ScalableTag<Number> tag;
  Pass<Number> pass(given);
  auto loss = hn::Zero(tag);
  for (; first < end; first += rows_a_block) loss = hn::Add(loss, pass.take_block(first / 4));
  return hn::GetLane(hn::SumOfLanes(tag, loss));
}

template <class Number>
constexpr DenseKernels<Number> kernels{add_squares<Number>, add_gradient<Number>};

}  // namespace shoal::algorithms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::algorithms {

template <class Number>
std::span<const DenseKernels<Number>> supported_dense_kernels() {
  static const auto supported = [] {
    std::vector<DenseKernels<Number>> found;
#if HWY_TARGETS & HWY_AVX3
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw")) {
      found.push_back(N_AVX3::kernels<Number>);
    }
#endif
#if HWY_TARGETS & HWY_AVX2
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
      found.push_back(N_AVX2::kernels<Number>);
    }
#endif
    found.push_back(HWY_STATIC_DISPATCH(kernels) < Number >);
    return found;
  }();
  return supported;
}

template std::span<const DenseKernels<float>> supported_dense_kernels();
template std::span<const DenseKernels<double>> supported_dense_kernels();

}  // namespace shoal::algorithms
#endif
