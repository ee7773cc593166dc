#pragma once

#include "api/net.h"

namespace tessera {

/// Loads a ResNet of `blocks` narrow bottleneck blocks, with made-up weights. It takes a picture of any size.
void load_residual_net(ncnn::Net& net, int blocks);

ncnn::Mat random_picture(int w, int h, unsigned seed = 0);

/// Throws if the run fails.
ncnn::Mat infer(const ncnn::Net& net, const ncnn::Mat& picture);

}  // namespace tessera
