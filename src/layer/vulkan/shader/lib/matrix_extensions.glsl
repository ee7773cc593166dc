// What a shader that uses matrix units needs. It comes before lib/common.glsl.

#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#if LOOP_NV
#extension GL_NV_cooperative_matrix : require
#else
#extension GL_KHR_cooperative_matrix : require
#endif
#if LOOP_COOPMAT2
#extension GL_NV_cooperative_matrix2 : require
#endif

#if INTEGERS
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#define MATRIX_OPERAND int8_t
#define MATRIX_SUM int
#else
#define MATRIX_OPERAND float16_t
#define MATRIX_SUM float
#endif
#if !INTEGERS || LOOP_FRAGMENTS
#define HALF_OPERANDS 1
#endif

// Masks that keep the packed halves of columns col to col + 7 that are below `limit`.
#define half_masks(col, limit) (uvec4(lessThan(col + uvec4(0, 2, 4, 6), uvec4(limit))) * 0xffffu | \
                                uvec4(lessThan(col + uvec4(1, 3, 5, 7), uvec4(limit))) * 0xffff0000u)

// One spelling for subgroup matrices of both extensions. Offsets and strides count elements of the array.
#if LOOP_NV
#define MATRIX_A fcoopmatNV<16, gl_ScopeSubgroup, MATRIX_M, MATRIX_K>
#define MATRIX_B fcoopmatNV<16, gl_ScopeSubgroup, MATRIX_K, MATRIX_N>
#define MATRIX_SUMS fcoopmatNV<32, gl_ScopeSubgroup, MATRIX_M, MATRIX_N>
#define ROW_MAJOR false
#define COLUMN_MAJOR true
#define matrix_load coopMatLoadNV
#define matrix_store coopMatStoreNV
#define matrix_multiply_add coopMatMulAddNV
#else
#define MATRIX_A coopmat<MATRIX_OPERAND, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define MATRIX_B coopmat<MATRIX_OPERAND, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define MATRIX_SUMS coopmat<MATRIX_SUM, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor
#define matrix_load coopMatLoad
#define matrix_store coopMatStore
#define matrix_multiply_add coopMatMulAdd
#endif
