// A block takes one segment of a record. It transforms each piece once, holds the spectrum in
// registers and the weights in shared memory, and runs through the templates.
#include "cuda/channels/block_transform.cuh"
#include "cuda/channels/match_job.hpp"
#include "cuda/channels/pieces.cuh"

namespace lagwise::cuda {
namespace {

using detail::divide_up;
using detail::IndexRange;

template <class T>
LAGWISE_DEVICE T limited(T score) {
#if __CUDA_ARCH__ >= 860
  if constexpr (std::is_same_v<T, float>) {  // in one instruction
    asm("min.xorsign.abs.f32 %0, %0, 0f3F800000;" : "+f"(score));
    return score;
  } else
#endif
    return fmin(fmax(score, T{-1}), T{1});
}

/// The lanes of a warp hold consecutive lags, and NaN where a score comes from elsewhere.
template <class T>
LAGWISE_DEVICE void list_candidates(const MatchJob<T>& job, Index row, Index lag, T score) {
  constexpr T kUnknown = std::numeric_limits<T>::quiet_NaN();
  const int lane = threadIdx.x % kWarp;
  if (!isnan(score)) score = limited(score);
  T before = __shfl_up_sync(~0U, score, 1);
  T after = __shfl_down_sync(~0U, score, 1);
  if (lane == 0) before = kUnknown;
  if (lane == kWarp - 1) after = kUnknown;
  if (!job.rule.is_candidate(before, score, after)) return;
  const Index place = atomicAdd(job.found, 1ULL);
  if (place < job.capacity) {
    job.candidates[place] = {row, lag, score, job.rule.beaten(before, score, after)};
  }
}

/// Where the scores of one template in one segment go.
template <class T>
struct Destination {
  const MatchJob<T>& job;
  Index record;
  Index pattern;
  Index first_lag;

  /// Score j is that of lag `first` + j x Spacing of the segment, or NaN.
  template <int Spacing, int Count>
  LAGWISE_DEVICE void take(int first, const T (&scores)[Count]) const {
    if (job.found == nullptr) {
      T* const to = &job.scores(record, pattern, first_lag + first);
      const auto store = [&](Index step) {
#pragma unroll
        for (int j = 0; j < Count; ++j) {
          if (!isnan(scores[j])) to[j * Spacing * step] = limited(scores[j]);
        }
      };
      // With a constant step, addresses cost no instructions.
      job.scores.stride(2) == 1 ? store(1) : store(job.scores.stride(2));
      return;
    }
    T largest = 0;
#pragma unroll
    for (int j = 0; j < Count; ++j) largest = fmax(largest, fabs(scores[j]));
    if (!__any_sync(~0U, largest > job.rule.threshold)) return;
    T spilled[Count];  // only this rare path indexes them at run time
#pragma unroll
    for (int j = 0; j < Count; ++j) spilled[j] = scores[j];
#pragma unroll 1
    for (int j = 0; j < Count; ++j) {
      list_candidates(job, record * job.templates + pattern, first_lag + first + j * Spacing,
                      spilled[j]);
    }
  }
};

template <class P>
struct MatchShared {
  typename P::Shared passes;
  typename P::Element weights[P::kLength];
};

template <class P, class T = typename P::Element>
class SegmentMatcher {
 public:
  LAGWISE_DEVICE explicit SegmentMatcher(const MatchJob<T>& job)
      : job_(job),
        transform_(shared().passes, job.tables),
        later_(job.later_partitions + blockIdx.x * (job.plan.partitions - 1) * Transform::kPairs) {}

  LAGWISE_DEVICE void match(Index record, Index segment, IndexRange templates) const {
    const detail::CorrelationPlan& plan = job_.plan;
    const Index first_lag = segment * plan.hop;
    Pieces<T> pieces(
        View<const T, 1>::unchecked(&job_.records(record, first_lag), {plan.samples - first_lag},
                                    {job_.records.stride(1)}),
        plan.taps, std::min(plan.hop, plan.lags - first_lag), P::kLength / P::kThreads,
        shared().weights);
    while (pieces.next()) {
      if (pieces.is_ordinary()) {
        typename Transform::Spectrum spectrum;
        transform_piece(pieces.centred(), spectrum);
        for (Index pattern = templates.begin; pattern < templates.end; ++pattern) {
          score(spectrum, {job_, record, pattern, first_lag});
        }
      } else if (job_.found == nullptr) {
        for (Index pattern = templates.begin; pattern < templates.end; ++pattern) {
          fill(pieces.constant_score(), {job_, record, pattern, first_lag});
        }
      }
    }
  }

 private:
  using Transform = BlockTransform<P>;

  static LAGWISE_DEVICE MatchShared<P>& shared() { return shared_memory<MatchShared<P>>(); }

  // The first partition comes last, and stays in `spectrum`.
  LAGWISE_DEVICE void transform_piece(const typename Pieces<T>::Centred& centred,
                                      typename Transform::Spectrum& spectrum) const {
#pragma unroll 1
    for (Index p = job_.plan.partitions - 1; p >= 0; --p) {
      const Index start = p * job_.plan.partition_taps;
      transform_.forward(
          [&](int c, int j) { return centred(start + Transform::column(c) + j * P::kColumns); },
          spectrum);
      if (p > 0) Transform::store(spectrum, later_ + (p - 1) * Transform::kPairs);
    }
  }

  LAGWISE_DEVICE void score(const typename Transform::Spectrum& spectrum,
                            const Destination<T>& to) const {
    const int partitions = job_.plan.partitions;
    const ComplexPair<T>* taps = job_.tables.spectra + to.pattern * partitions * Transform::kPairs;
    typename Transform::Spectrum sum;
    Transform::for_each_bin(taps, [&](int j, Complex<T> h) { sum[j] = times(spectrum[j], h); });
#pragma unroll 1
    for (int p = 1; p < partitions; ++p) {
      Transform::for_each_bin(
          later_ + (p - 1) * Transform::kPairs, taps + p * Transform::kPairs,
          [&](int j, Complex<T> x, Complex<T> h) { sum[j] = times_add(x, h, sum[j]); });
    }
    transform_.inverse(sum, [&](int column, const RealOutputs<T, P::kOuter>& sums) {
      typename Transform::Column values;
      repeat<2 * P::kOuter>([&](auto output) {
        constexpr int j = decltype(output)::value;
        values[j] = sums.template at<j>() * shared().weights[column + j * P::kColumns];
      });
      to.template take<P::kColumns>(column, values);
    });
  }

  LAGWISE_DEVICE void fill(T score, const Destination<T>& to) const {
#pragma unroll 1
    for (int lag = threadIdx.x; lag < P::kLength; lag += P::kThreads) {
      if (isnan(shared().weights[lag])) continue;
      job_.scores(to.record, to.pattern, to.first_lag + lag) = score;
    }
  }

  const MatchJob<T>& job_;
  Transform transform_;
  ComplexPair<T>* later_;
};

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    match_segments(const __grid_constant__ MatchJob<T> job) {
  const SegmentMatcher<P> matcher(job);
  for (Index task = blockIdx.x; task < job.tasks(); task += gridDim.x) {
    const Index late = std::max<Index>(task - job.whole_segments, 0);
    const Index groups = task < job.whole_segments ? 1 : job.groups;
    const Index group = late % groups, place = task - late + late / groups;
    matcher.match(place / job.plan.segments, place % job.plan.segments,
                  {job.templates * group / groups, job.templates * (group + 1) / groups});
  }
}

// Each lag is a piece of its own, in float64.
template <class T>
__global__ void match_windows(const __grid_constant__ MatchJob<T> job, const double* taps) {
  const detail::CorrelationPlan& plan = job.plan;
  const Index rows = divide_up(plan.lags, kWarp);
  const Team warp(kWarp);
  warp.for_each_item(job.records.shape(0) * rows, [&](Index task) {
    const Index record = task / rows, lag = task % rows * kWarp + warp.lane();
    const Index count = lag < plan.lags ? plan.taps : 0;
    const auto sample = [&](Index j) -> double { return job.records(record, lag + j); };
    double peak = 0, sum = 0, energy = 0;
    for (Index j = 0; j < count; ++j) peak = fmax(peak, fabs(sample(j)));
    detail::Centring centring{detail::piece_scale(peak)};
    centring.origin = count > 0 ? sample(0) * centring.scale : 0;
    for (Index j = 0; j < count; ++j) sum += centring(sample(j));
    centring.mean = sum / static_cast<double>(plan.taps);
    for (Index j = 0; j < count; ++j) energy += centring(sample(j)) * centring(sample(j));
    const double weight = energy == 0 ? 0 : rsqrt(energy);

    for (Index pattern = 0; pattern < job.templates; ++pattern) {
      double dot = 0;
      for (Index j = 0; j < count; ++j) dot += taps[pattern * plan.taps + j] * centring(sample(j));
      const T score = count > 0 ? dot * weight : std::numeric_limits<double>::quiet_NaN();
      if (job.found != nullptr) {
        list_candidates(job, record * job.templates + pattern, lag, score);
      } else if (count > 0) {
        job.scores(record, pattern, lag) = isnan(score) ? score : limited(score);
      }
    }
  });
}

template <class T, int Outer, int R, int Blocks, int Options = 0>
MatchClass<T> match_class(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Options>;
  return {{nullptr, Outer, R, false, sizeof(MatchShared<P>), nanoseconds}, match_segments<P>};
}

}  // namespace

template <>
std::vector<MatchClass<float>> match_classes() {
  return {match_class<float, 4, 8, 16>(2.0), match_class<float, 8, 16, 4, kRebuiltTwiddles>(12.0)};
}

template <>
std::vector<MatchClass<double>> match_classes() {
  return {match_class<double, 4, 8, 12>(4.0),
          match_class<double, 4, 16, 4, kRebuiltTwiddles>(13.0)};
}

template <class T>
void match_directly(const Card& card, const MatchJob<T>& job, const double* taps,
                    cudaStream_t stream) {
  const Index rows = job.records.shape(0) * divide_up(job.plan.lags, kWarp);
  launch(match_windows<T>, grid_for(card, rows, kWarp), stream, job, taps);
}

template decltype(match_directly<float>) match_directly<float>;
template decltype(match_directly<double>) match_directly<double>;

}  // namespace lagwise::cuda
