#include <algorithm>

#include "cli/destination.h"
#include "cli/input_files.h"
#include "os/application.h"
#include "os/environment.h"
#include "os/private_folder.h"
#include "os/variables.h"

namespace warpwise::cli {
namespace {

Syntax apply_syntax() {
  return {"apply",
          "PLAN -- PROGRAM [ARGUMENTS...]",
          "Runs a program with the launch shapes and the code of a plan that `warpwise tune` wrote. A launch "
          "that no rule\n"
          "covers runs untouched. The program keeps its streams, signals and exit status.",
          "  warpwise apply app.plan.toml -- ./app --size 1024\n",
          {},
          true};
}

os::Ending run_with_plan(const Words& command, const std::string& path) {
  os::Application application;
  const os::PrivateFolder scratch;
  os::Environment environment;
  environment.preload_library(scratch.path());
  environment.set(os::variables::kPlan, path);
  environment.set(os::variables::kTuner, "");
  application.start(command, environment.words());
  return application.wait();
}

}  // namespace

int apply_command(const Words& words) {
  const auto arguments = Arguments::parse(apply_syntax(), words);
  if (!arguments) return 0;
  Words command = arguments->operands();
  if (command.size() > 1 && command[1] == "--") command.erase(command.begin() + 1);
  if (command.size() < 2)
    arguments->misuse("name a plan and a program, as in: warpwise apply app.plan.toml -- ./app");
  const std::string path = command.front();
  command.erase(command.begin());
  const CheckedPlan checked = checked_plan(path);
  if (std::ranges::none_of(checked.plan.rules, &formats::Rule::enabled))
    tell(path + " has no rule that is enabled, so nothing will change");

  return os::Application::exit_like(run_with_plan(command, checked.path));
}

}  // namespace warpwise::cli
