// What a Correlator holds for a bank, a connection table or autocorrelation.
#pragma once

#include "core/channels/engine.hpp"

namespace lagwise::detail {

template <class T>
class ChannelCorrelator {
 public:
  /// A bank if `table` is null. `filters` has rank 2.
  ChannelCorrelator(const Device& device, const Operand& filters,
                    const std::vector<std::vector<Link>>* table, Index samples,
                    const CorrelatorOptions& options);
  /// Autocorrelation.
  ChannelCorrelator(const Device& device, Index samples, const CorrelatorOptions& options);

  /// Operands have rank 2 or 3. Throws unless those are the ranks that this takes.
  void run(const Device& device, const Operand& traces, const Operand& results) const;

  /// With an axis of channels even if `rank` is 2. Throws unless the results have that rank.
  Shape<3> result_shape(Index items, int rank) const;
  /// What this is and which shapes it takes, for messages.
  std::string usage() const;
  Lags lags() const { return lags_; }
  const CorrelationPlan& plan() const { return plan_; }
  std::string explain() const;

 private:
  enum class Kind { bank, table, autocorrelation };

  int input_rank() const { return kind_ == Kind::table ? 3 : 2; }
  int output_rank() const { return kind_ == Kind::autocorrelation ? 2 : 3; }
  void check_options(Index samples, Index taps, const CorrelatorOptions& options) const;
  void compile(const Device& device, const CorrelationProblem& problem, std::vector<Filter> filters,
               const CorrelatorOptions& options)
    requires std::is_floating_point_v<T>;
  bool compile_plain_if_faster(const Device& device, std::span<const Filter> filters,
                               const CorrelatorOptions& options)
    requires std::is_floating_point_v<T>;
  void check_call(const AnyView& traces, const AnyView& results) const;

  Kind kind_;
  Lags lags_ = Lags::full();
  Connections table_;
  ChannelPlan plan_;
  std::unique_ptr<ChannelKernel<T>> kernel_;
};

extern template class ChannelCorrelator<float>;
extern template class ChannelCorrelator<double>;

}  // namespace lagwise::detail
