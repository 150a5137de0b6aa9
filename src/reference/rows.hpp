#pragma once

#include <memory>

#include "core/rows/engine.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::RowEngine<T>> make_row_engine();

}  // namespace lagwise::reference
