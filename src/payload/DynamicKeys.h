// A workload's payload is written for static sizes. To make a key dynamic, the text is filled in
// with an unusual value for it, and every size that shows such a value is then made dynamic.
#pragma once

#include "payload/Source.h"

namespace lh::payload {

/// `standIns` gives the formula of each such value. Returns that of each dimension of each
/// argument, or "" for a static one.
std::vector<std::vector<std::string>>
makeSizesDynamic(func::FuncOp function, const std::map<int64_t, std::string> &standIns);

/// Refuses the payload if a stand-in has left a trace: two fillings must give the same function.
void requireSameProgram(func::FuncOp function, func::FuncOp witness);

} // namespace lh::payload
