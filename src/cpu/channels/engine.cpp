#include "cpu/channels/engine.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::ChannelEngine<T>> make_channel_engine(InstructionSet) {
  return nullptr;
}

template std::unique_ptr<detail::ChannelEngine<float>> make_channel_engine(InstructionSet);
template std::unique_ptr<detail::ChannelEngine<double>> make_channel_engine(InstructionSet);

}  // namespace lagwise::cpu
