// The one interface between the planner and the back ends. Back ends never check arguments.
#pragma once

#include <string>
#include <tuple>

#include "core/channels/engine.hpp"
#include "core/cholesky/engine.hpp"
#include "core/correlation/engine.hpp"
#include "core/fft/engine.hpp"
#include "core/image/engine.hpp"
#include "core/memory/accelerator.hpp"
#include "core/pad.hpp"
#include "core/prediction/engine.hpp"
#include "core/scan.hpp"
#include "lagwise/device.hpp"

namespace lagwise::detail {

template <class T>
class RowEngine;
template <class T>
class PairEngine;
template <class T>
class NetworkEngine;

/// A back end's operations on one element type.
template <class T>
struct Engines {
  std::unique_ptr<CorrelationEngine<T>> correlation;
  std::unique_ptr<FftEngine<T>> fft;
  std::unique_ptr<ImageEngine<T>> images;
  std::unique_ptr<ChannelEngine<T>> channels;
  std::unique_ptr<CholeskyEngine<T>> cholesky;
  std::unique_ptr<HermitianEngine<T>> hermitian;
  std::unique_ptr<PredictionEngine<T>> prediction;
  std::shared_ptr<RowEngine<T>> rows;
  std::shared_ptr<PairEngine<T>> pairs;
  std::shared_ptr<NetworkEngine<T>> network;
};

class Backend {
 public:
  Backend(Engines<float> single, Engines<double> twice,
          std::shared_ptr<Accelerator> accelerator = nullptr)
      : accelerator_(std::move(accelerator)), engines_(std::move(single), std::move(twice)) {}
  virtual ~Backend() = default;

  virtual std::string name(const Device& device) const = 0;

  virtual void pad(const Device& device, const Padding& padding) const = 0;
  virtual void scan(const Device& /*device*/, const Scan& scan) const { scan_on_host(scan); }
  /// Uninitialised memory of its own, for the work that is queued on the device while it is held.
  virtual Block scratch(const Device& device, Index bytes) const;

  /// Null if its kernels work in host memory.
  Accelerator* accelerator() const { return accelerator_.get(); }
  /// The memory that its kernels read and write.
  Memory memory() const { return accelerator_ ? accelerator_->memory() : Memory::host(); }

  template <class T>
  const Engines<T>& engines() const {
    return std::get<Engines<T>>(engines_);
  }

 private:
  std::shared_ptr<Accelerator> accelerator_;
  std::tuple<Engines<float>, Engines<double>> engines_;
};

}  // namespace lagwise::detail
