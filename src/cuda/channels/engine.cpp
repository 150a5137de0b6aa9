#include "cuda/channels/engine.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::ChannelEngine<T>> make_channel_engine(const Card&) {
  return nullptr;
}

template std::unique_ptr<detail::ChannelEngine<float>> make_channel_engine(const Card&);
template std::unique_ptr<detail::ChannelEngine<double>> make_channel_engine(const Card&);

}  // namespace lagwise::cuda
