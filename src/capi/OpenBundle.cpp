#include "capi/OpenBundle.h"

#include "bundle/Checksum.h"
#include "capi/Failure.h"

namespace lh::capi {

static void requireIntact(const Json &packed, const bundle::Program &program,
                          const fs::path &folder) {
  const Json &digest = member(member(packed, "kernel"), "sha256");
  if (!digest.is_null() && digest != member(program.kernel, "sha256"))
    badInput({folder}, "the bundle is damaged: its files are not those that were packed. Pack it "
                       "again; or if you have replaced one, remove 'sha256' from the manifest");
  const Json &checksum = member(packed, "checksum");
  if (!checksum.is_null() && checksum != bundle::checksumOf(packed))
    badInput({folder}, "the bundle is damaged: its buffers and launches are not those that were "
                       "packed. Pack it again; or if you have edited them, remove 'checksum' from "
                       "the manifest");
}

OpenBundle openBundle(const fs::path &folder, const char *id) try {
  bundle::Bundle whole = bundle::read(folder);
  auto point = std::ranges::find_if(whole.points, [&](const bundle::Point &each) {
    return each.description.id.starts_with(id ? id : "");
  });
  if (point == whole.points.end())
    badArgument(folder.string(), ": the bundle has no point '", id, "'");
  Json manifest = Json::parse(
      readFile(folder.filename() == "manifest.json" ? folder : folder / "manifest.json"));
  requireIntact(manifest.at("points").at(point - whole.points.begin()), point->program, folder);
  return {whole.target, std::move(*point)};
} catch (const Error &error) {
  throw Failure(LH_BAD_BUNDLE, error.what());
}

} // namespace lh::capi
