// Whether records were shot at one source point.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "survey/inputs.hpp"
#include "survey/shot.hpp"

namespace lagwise::survey {

using Shots = std::vector<std::shared_ptr<Shot>>;

/// Whether its headers number or locate its source.
bool has_source_point(const Shot& shot);
bool is_same_point(const Shot& one, const Shot& other);

/// Throws unless the records of a stack share their source point, as far as any has one.
void check_one_point(const Shots& shots);

/// The records of each source point, in the order in which the points first appear. Records
/// that have no point are put in doubt.
std::vector<Shots> sort_by_point(const Shots& shots);

/// Throws if the trace states another source point than its shot's leading one.
void check_at_point(const Shot::Trace& trace, const Shot& shot, const Inputs& inputs);

}  // namespace lagwise::survey
