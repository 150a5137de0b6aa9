// The whole C++ API.
#pragma once

#include "lagwise/correlator.hpp"
#include "lagwise/device.hpp"
#include "lagwise/error.hpp"
#include "lagwise/view.hpp"
