// Pairs for any back end that has Fourier transforms and runs the stages.
#pragma once

#include "core/pairs/scratch.hpp"

namespace lagwise::detail::pairs {

template <class T>
class TiledEngine : public PairEngine<T> {
 public:
  std::unique_ptr<PairStacker<T>> compile(const Device& device, const PairPlan& plan) const final;

  virtual Geometry geometry() const = 0;
  /// In the order of the device's stream. On the host, Measure and Multiply share their work among
  /// the device's threads, and several threads call with the other stages.
  virtual void run(const Device& device, const Stage<T>& stage) const = 0;

 private:
  std::shared_ptr<KeptScratch<T>> kept_ = std::make_shared<KeptScratch<T>>();
};

extern template class TiledEngine<float>;
extern template class TiledEngine<double>;

}  // namespace lagwise::detail::pairs
