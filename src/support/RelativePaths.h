#pragma once

// In memory a path is absolute. In results and manifests it is relative, so that a project can be
// moved or shared whole, and so that its files say nothing of the machine that they were made on.

#include "support/Json.h"

namespace lh {

/// For writing to `file`, or to standard output if that is empty. Each absolute path becomes
/// relative to the file's folder, and is listed under `relative_paths`. A path within a command or
/// a message becomes relative to the current folder, as those are that the user has typed.
Json withRelativePaths(const Json &document, const fs::path &file);

/// Undoes that for the listed paths, of a document that was read from `file`.
Json withAbsolutePaths(Json document, const fs::path &file);

} // namespace lh
