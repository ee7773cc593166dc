#pragma once

#include "layer/expansion.h"

/// The functions behind `layer_types()`, by the file that defines them.
namespace tessera::layers {

using Factory = LayerPtr(const LayerDeclaration&);

// activation.cpp
LayerPtr element_function(const LayerDeclaration& layer, Op function);
Factory make_celu, make_clip, make_dropout, make_elu, make_exp, make_gelu, make_hard_sigmoid, make_hard_swish, make_log,
    make_power, make_relu, make_selu, make_shrink, make_threshold, make_unary_op;

// arithmetic.cpp
Factory make_batch_norm, make_bias, make_binary_op, make_eltwise, make_glu, make_prelu, make_scale;

// attention.cpp
Factory make_multi_head_attention, make_rotary_embed, make_sdpa;

// convolution.cpp
struct ConvolutionForm {
    int axes;
    bool grouped;
    bool transposed;
};
LayerPtr convolution(const LayerDeclaration& layer, ConvolutionForm form);
Factory make_fold, make_unfold;

// detection.cpp
Factory make_detection_output, make_proposal, make_yolo_detection_output, make_yolov3_detection_output;

// einsum.cpp
Factory make_einsum;

// matrix.cpp
Factory make_gemm, make_inner_product, make_matmul;

// normalization.cpp
Factory make_group_norm, make_instance_norm, make_layer_norm, make_lrn, make_mvn, make_normalize, make_rms_norm,
    make_softmax;

// pooling.cpp
LayerPtr pooling(const LayerDeclaration& layer, int axes);
Factory make_spp;

// prior_box.cpp
Factory make_prior_box;

// quantization.cpp
Factory make_cast, make_dequantize, make_quantize, make_requantize;

// recurrent.cpp
Factory make_gru, make_lstm, make_rnn;

// reduction.cpp
Factory make_arg_max, make_cumulative_sum, make_reduction, make_statistics_pooling;

// regions.cpp
Factory make_psroi_pooling, make_roi_align, make_roi_pooling;

// reshaping.cpp
Factory make_expand_dims, make_flatten, make_flip, make_memory_data, make_noop, make_permute, make_pixel_shuffle,
    make_reorg, make_reshape, make_shuffle_channel, make_split, make_squeeze, make_tile;

// sampling.cpp
Factory make_deformable_convolution, make_embed, make_grid_sample, make_interp;

// slicing.cpp
Factory make_concat, make_copy_to, make_crop, make_diag, make_padding, make_slice;

// spectrogram.cpp
Factory make_inverse_spectrogram, make_spectrogram;

}  // namespace tessera::layers
