#include "reporter/advice/rules.h"

namespace warpwise::reporter::advice {

std::optional<Finding> layout_conversion(const Subject& subject) {
  const std::string& name = subject.configuration.name->brief;
  // The layout also decides which kernels cuDNN has for normalisation and pooling, so those can gain too.
  const bool is_bound_to_layout = name.starts_with("bn_") || name.find("_nchw<") != std::string::npos;
  if (subject.run.conversion_share < 0.03 || !(converts_layout(subject.configuration) || is_bound_to_layout))
    return std::nullopt;
  return Finding{
      .cause = "cuDNN converts tensors from NCHW to NHWC and back around its convolutions",
      .change = "Keep the model and its inputs in NHWC: in PyTorch, .to(memory_format=torch.channels_last)",
      .snippet = "model = model.to(memory_format=torch.channels_last)"};
}

}  // namespace warpwise::reporter::advice
