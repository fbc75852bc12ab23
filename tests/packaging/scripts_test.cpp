#include "tests/support/sandbox.h"

namespace warpwise::tests {
namespace {

using Scripts = Sandbox;

TEST_F(Scripts, BuildWithNoArgumentBuildsTheCommand) {
  output_of("mkdir scripts tools && cp '" SOURCE_FOLDER "/scripts/build' scripts");
  output_of("for stub in scripts/install-packages tools/{cmake,nvcc}; do ln -s /bin/echo $stub; done");
  EXPECT_THAT(output_of("PATH=$PWD/tools:$PATH scripts/build"), HasSubstr("--target warpwise"));
}

}  // namespace
}  // namespace warpwise::tests
