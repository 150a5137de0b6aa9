#include "reference/channel_correlation.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::ChannelEngine<T>> make_channel_engine() {
  return nullptr;
}

template std::unique_ptr<detail::ChannelEngine<float>> make_channel_engine();
template std::unique_ptr<detail::ChannelEngine<double>> make_channel_engine();

}  // namespace lagwise::reference
