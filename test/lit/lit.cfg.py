# lit provides config and lit_config.
import os

import lit.formats

build = lit_config.params["build"]
config.name = "lh"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_exec_root = os.path.join(build, "test", "lit")
config.environment.update(
    PATH=os.pathsep.join([os.path.join(build, "bin"), lit_config.params["llvm"], os.environ["PATH"]]),
    LH_OCLOC="/nonexistent",
    LH_SYSTEM_ROOT="/nonexistent",
    ZE_ENABLE_ALT_DRIVERS="/nonexistent",
    XDG_CACHE_HOME=os.path.join(build, "test", "cache"),
)
# `%exits N COMMAND` runs the command with both streams on standard output, and wants that status.
config.substitutions.append(("%exits", """sh -c '"$@" 2>&1; test $? = $0'"""))
