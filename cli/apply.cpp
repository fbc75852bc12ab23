#include <algorithm>

#include "cli/application.h"
#include "cli/destination.h"
#include "cli/environment.h"
#include "collector/private_folder.h"
#include "proto/plan.h"
#include "proto/variables.h"

namespace warpwise::cli {
namespace {

Syntax syntax() {
  return {"apply",
          "PLAN -- PROGRAM [ARGUMENTS...]",
          "Runs a program with the launch shapes of a plan that `warpwise tune` wrote. A launch that no rule "
          "covers\n"
          "runs untouched. The program keeps its streams, signals and exit status.",
          "  warpwise apply app.plan.toml -- ./app --size 1024\n",
          {},
          true};
}

Ending run_with_plan(const Words& command, const std::string& path) {
  Application application;
  const collector::PrivateFolder scratch;
  Environment environment;
  environment.preload_library(scratch.path());
  environment.set(proto::variables::kPlan, std::filesystem::absolute(path));
  application.start(command, environment.words());
  return application.wait();
}

}  // namespace

int apply_command(const Words& words) {
  const auto arguments = Arguments::parse(syntax(), words);
  if (!arguments) return 0;
  Words command = arguments->operands();
  if (command.size() > 1 && command[1] == "--") command.erase(command.begin() + 1);
  if (command.size() < 2)
    arguments->misuse("name a plan and a program, as in: warpwise apply app.plan.toml -- ./app");
  const std::string path = command.front();
  command.erase(command.begin());
  if (std::ranges::none_of(proto::read_plan(path).rules, &proto::Rule::enabled))
    tell(path + " has no rule that is enabled, so nothing will change");

  return Application::exit_like(run_with_plan(command, path));
}

}  // namespace warpwise::cli
