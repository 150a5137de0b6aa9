// The whole C++ API.
#pragma once

#include "lagwise/array.hpp"
#include "lagwise/cholesky.hpp"
#include "lagwise/correlator.hpp"
#include "lagwise/deconvolution.hpp"
#include "lagwise/device.hpp"
#include "lagwise/error.hpp"
#include "lagwise/fft.hpp"
#include "lagwise/image_correlator.hpp"
#include "lagwise/job.hpp"
#include "lagwise/matching_filter.hpp"
#include "lagwise/pad.hpp"
#include "lagwise/ragged.hpp"
#include "lagwise/row_correlator.hpp"
#include "lagwise/template_matcher.hpp"
#include "lagwise/view.hpp"
