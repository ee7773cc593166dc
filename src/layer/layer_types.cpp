#include "layer/factories.h"

namespace tessera {
namespace layers {
namespace {

constexpr bool kGrouped = true;

template <Op Function>
LayerPtr make_function(const LayerDeclaration& layer) {
    return element_function(layer, Function);
}

template <int Axes, bool Grouped = false>
LayerPtr make_convolution(const LayerDeclaration& layer) {
    return convolution(layer, {Axes, Grouped, false});
}

template <int Axes, bool Grouped = false>
LayerPtr make_deconvolution(const LayerDeclaration& layer) {
    return convolution(layer, {Axes, Grouped, true});
}

template <int Axes>
LayerPtr make_pooling(const LayerDeclaration& layer) {
    return pooling(layer, Axes);
}

/// Files refer to types by position, so new ones go at the end. Input only names blobs, and needs no implementation.
constexpr LayerType kTypes[] = {
    {"AbsVal", make_function<Op::abs>},
    {"ArgMax", make_arg_max},
    {"BatchNorm", make_batch_norm},
    {"Bias", make_bias},
    {"BNLL", make_function<Op::softplus>},
    {"Concat", make_concat},
    {"Convolution", make_convolution<2>},
    {"Crop", make_crop},
    {"Deconvolution", make_deconvolution<2>},
    {"Dropout", make_dropout},
    {"Eltwise", make_eltwise},
    {"ELU", make_elu},
    {"Embed", make_embed},
    {"Exp", make_exp},
    {"Flatten", make_flatten},
    {"InnerProduct", make_inner_product},
    {"Input", nullptr},
    {"Log", make_log},
    {"LRN", make_lrn},
    {"MemoryData", make_memory_data},
    {"MVN", make_mvn},
    {"Pooling", make_pooling<2>},
    {"Power", make_power},
    {"PReLU", make_prelu},
    {"Proposal", make_proposal},
    {"Reduction", make_reduction},
    {"ReLU", make_relu},
    {"Reshape", make_reshape},
    {"ROIPooling", make_roi_pooling},
    {"Scale", make_scale},
    {"Sigmoid", make_function<Op::sigmoid>},
    {"Slice", make_slice},
    {"Softmax", make_softmax},
    {"Split", make_split},
    {"SPP", make_spp},
    {"TanH", make_function<Op::tanh>},
    {"Threshold", make_threshold},
    {"Tile", make_tile},
    {"RNN", make_rnn},
    {"LSTM", make_lstm},
    {"BinaryOp", make_binary_op},
    {"UnaryOp", make_unary_op},
    {"ConvolutionDepthWise", make_convolution<2, kGrouped>},
    {"Padding", make_padding},
    {"Squeeze", make_squeeze},
    {"ExpandDims", make_expand_dims},
    {"Normalize", make_normalize},
    {"Permute", make_permute},
    {"PriorBox", make_prior_box},
    {"DetectionOutput", make_detection_output},
    {"Interp", make_interp},
    {"DeconvolutionDepthWise", make_deconvolution<2, kGrouped>},
    {"ShuffleChannel", make_shuffle_channel},
    {"InstanceNorm", make_instance_norm},
    {"Clip", make_clip},
    {"Reorg", make_reorg},
    {"YoloDetectionOutput", make_yolo_detection_output},
    {"Quantize", make_quantize},
    {"Dequantize", make_dequantize},
    {"Yolov3DetectionOutput", make_yolov3_detection_output},
    {"PSROIPooling", make_psroi_pooling},
    {"ROIAlign", make_roi_align},
    {"Packing", make_noop},
    {"Requantize", make_requantize},
    {"Cast", make_cast},
    {"HardSigmoid", make_hard_sigmoid},
    {"SELU", make_selu},
    {"HardSwish", make_hard_swish},
    {"Noop", make_noop},
    {"PixelShuffle", make_pixel_shuffle},
    {"DeepCopy", make_noop},
    {"Mish", make_function<Op::mish>},
    {"StatisticsPooling", make_statistics_pooling},
    {"Swish", make_function<Op::swish>},
    {"Gemm", make_gemm},
    {"GroupNorm", make_group_norm},
    {"LayerNorm", make_layer_norm},
    {"Softplus", make_function<Op::softplus>},
    {"GRU", make_gru},
    {"MultiHeadAttention", make_multi_head_attention},
    {"GELU", make_gelu},
    {"Convolution1D", make_convolution<1>},
    {"Pooling1D", make_pooling<1>},
    {"ConvolutionDepthWise1D", make_convolution<1, kGrouped>},
    {"Convolution3D", make_convolution<3>},
    {"ConvolutionDepthWise3D", make_convolution<3, kGrouped>},
    {"Pooling3D", make_pooling<3>},
    {"MatMul", make_matmul},
    {"Deconvolution1D", make_deconvolution<1>},
    {"DeconvolutionDepthWise1D", make_deconvolution<1, kGrouped>},
    {"Deconvolution3D", make_deconvolution<3>},
    {"DeconvolutionDepthWise3D", make_deconvolution<3, kGrouped>},
    {"Einsum", make_einsum},
    {"DeformableConv2D", make_deformable_convolution},
    {"GLU", make_glu},
    {"Fold", make_fold},
    {"Unfold", make_unfold},
    {"GridSample", make_grid_sample},
    {"CumulativeSum", make_cumulative_sum},
    {"CopyTo", make_copy_to},
    {"Erf", make_function<Op::erf>},
    {"Diag", make_diag},
    {"CELU", make_celu},
    {"Shrink", make_shrink},
    {"RMSNorm", make_rms_norm},
    {"Spectrogram", make_spectrogram},
    {"InverseSpectrogram", make_inverse_spectrogram},
    {"Flip", make_flip},
    {"SDPA", make_sdpa},
    {"RotaryEmbed", make_rotary_embed},
};

}  // namespace
}  // namespace layers

std::span<const LayerType> layer_types() { return layers::kTypes; }

}  // namespace tessera
