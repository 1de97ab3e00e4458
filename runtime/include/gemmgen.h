/* libgemmgen: D = epilogue(alpha * A[M,K] * B[K,N] + beta * C) on an NVIDIA GPU.
 *
 * Every call may be made from many threads, on several GPUs and under CUDA graph capture. Calls act
 * on the thread's current device. Once its kernel is loaded, a launch neither allocates nor
 * synchronises. Enumerators keep their values, and structs that start with `size` grow only at the
 * end, with zero meaning "as before". */
#ifndef GEMMGEN_H
#define GEMMGEN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GEMMGEN_API __attribute__((visibility("default")))
#define GEMMGEN_VERSION "0.1.0"
#define GEMMGEN_MAX_STEPS 8
#define GEMMGEN_MAX_INPUTS 4

struct CUstream_st;
typedef struct CUstream_st *gemmgen_stream; /* The same type as cudaStream_t. */

typedef enum gemmgen_status {
  GEMMGEN_OK = 0,
  GEMMGEN_INVALID_ARGUMENT = 1,
  GEMMGEN_DOES_NOT_FIT = 2, /* The problem is valid, but not for this kernel or this GPU. */
  GEMMGEN_CUDA_ERROR = 3,
  GEMMGEN_OUT_OF_MEMORY = 4
} gemmgen_status;

typedef enum gemmgen_dtype {
  GEMMGEN_F32 = 1,
  GEMMGEN_F16 = 2,
  GEMMGEN_BF16 = 3,
  /* FP8, for A, B and D only. D saturates at the largest finite value: 448 and 57344. */
  GEMMGEN_E4M3 = 4,
  GEMMGEN_E5M2 = 5,
  GEMMGEN_I8 = 6,  /* For B under a 16-bit A, or for both. The sums are then exact. */
  GEMMGEN_I32 = 7, /* For D alone: those sums as they are. */
  /* Packed weights, for B alone. See gemmgen_spans. */
  GEMMGEN_INT4 = 8,
  GEMMGEN_MXFP4 = 9
} gemmgen_dtype;

typedef enum gemmgen_layout { GEMMGEN_ROW_MAJOR = 0, GEMMGEN_COL_MAJOR = 1 } gemmgen_layout;

/* A matrix, vector or scalar in device memory. Strides count elements. */
typedef struct gemmgen_tensor {
  const void *data;
  int32_t dtype;        /* gemmgen_dtype */
  int32_t layout;       /* gemmgen_layout; only A and B may be column-major */
  int64_t ld;           /* From one row (or column) to the next; 0 means tightly packed. */
  int64_t batch_stride; /* 0 gives every batch the same input. */
} gemmgen_tensor;

typedef enum gemmgen_scale_kind {
  GEMMGEN_UNSCALED = 0,
  GEMMGEN_PER_TENSOR = 1, /* One scale, for all batches. */
  GEMMGEN_PER_LINE = 2,   /* Adjacent scales, one for each row of A or each column of B. */
  GEMMGEN_PER_BLOCK = 3   /* One for each 1 x 128 of A, or each 128 x 128 of B. */
} gemmgen_scale_kind;

/* Factors in device memory: an operand's value is its stored element times its scale. The scale of
 * row (or group of columns) i in block j of K is data[i * line_stride + j * k_stride]. With both 0
 * they are packed as [i][j]. */
typedef struct gemmgen_scales {
  const float *data;
  int32_t kind; /* gemmgen_scale_kind */
  int64_t line_stride, k_stride, batch_stride;
} gemmgen_scales;

#define GEMMGEN_PACKING_VERSION 1

/* A packed B is column-major, and its strides count bytes. Each column takes whole blocks of 16
 * bytes, and starts on such a boundary. This is the place of value k in a column, in 4-bit steps
 * from the low half of its first byte. */
static inline int64_t gemmgen_packed_place(int64_t k) {
  return k / 32 * 32 + k / 2 % 4 * 8 + k % 2 * 4 + k / 8 % 4;
}

/* A span is a run of a packed column that shares a scale. A weight is (code - zero point) * scale,
 * or for MXFP4 its E2M1 value times 2^(scale - 127), rounded once to A's type.
 *
 * Both arrays are [spans, N], and 16-byte aligned. Their strides are multiples of 16, and each row
 * may be read up to the next one. */
typedef struct gemmgen_spans {
  const void *scales;         /* In A's type; for MXFP4, bytes. */
  const uint8_t *zero_points; /* For INT4, from 0 to 15. Null makes all 8. */
  int64_t length;             /* A power of two from 32, or 0 for a whole column. MXFP4's is 32. */
  int64_t ld, batch_stride;   /* An ld of 0 stands for N, rounded up to 16. */
} gemmgen_spans;

typedef enum gemmgen_op {
  GEMMGEN_BIAS = 1,          /* x + input[column] */
  GEMMGEN_RELU = 2,          /* max(x, 0) */
  GEMMGEN_LEAKY_RELU = 3,    /* x < 0 ? params[0] * x : x */
  GEMMGEN_CLAMP = 4,         /* x limited to [params[0], params[1]] */
  GEMMGEN_SCALE = 5,         /* x * params[0] */
  GEMMGEN_SCALE_ROWS = 6,    /* x * input[row] */
  GEMMGEN_SCALE_COLUMNS = 7, /* x * input[column] */
  GEMMGEN_RESIDUAL = 8,      /* x + input[row, column] */
  GEMMGEN_GELU_TANH = 9,
  GEMMGEN_GELU_ERF = 10,
  GEMMGEN_SILU = 11,
  GEMMGEN_SIGMOID = 12,
  GEMMGEN_TANH = 13,
  /* The gates: f(x[column]) * x[N/2 + column]. Later steps, and D, have N/2 columns. */
  GEMMGEN_SWIGLU = 14,    /* f is SiLU */
  GEMMGEN_GEGLU = 15,     /* f is the tanh form of GELU */
  GEMMGEN_EXPR = 16,      /* The expression that the kernel's spec has at this place. */
  GEMMGEN_GATE_EXPR = 17, /* The same for a gate. */
  /* These leave x as it is, and write to their `input`: x, or the expression that the kernel's spec
   * has at this place. Sums are in FP32 and in a fixed order, and need scratch. */
  GEMMGEN_SAVE = 18,        /* input[row, column] */
  GEMMGEN_COLUMN_SUMS = 19, /* input[column], summed over the rows */
  GEMMGEN_ROW_SUMS = 20,    /* input[row], summed over the columns */
  /* Last, and for a D in FP8. Divides each 128 values of a row by a scale of their own, and writes
   * it to input[row, column / 128] in FP32. Those are the block scales of the next product's A. */
  GEMMGEN_QUANTISE = 21
} gemmgen_op;

typedef struct gemmgen_step {
  int32_t op; /* gemmgen_op */
  float params[3];
  gemmgen_tensor input;
} gemmgen_step;

enum {
  /* No earlier work on the stream that may still be running writes B, so it can be read early. */
  GEMMGEN_CONSTANT_WEIGHTS = 1 << 0,
  /* A row of D gets the same bits whatever M is. */
  GEMMGEN_BATCH_INVARIANT = 1 << 1,
  /* Start only when earlier work on the stream has ended (no programmatic dependent launch). */
  GEMMGEN_NO_OVERLAP = 1 << 2,
  /* FP32 operands may be rounded to TF32, which has 11 significant bits. */
  GEMMGEN_ALLOW_TF32 = 1 << 3,
  /* FP32 operands may be scaled into range and rounded to FP16, or to BF16. Needs scratch. */
  GEMMGEN_ALLOW_GUARDED_F16 = 1 << 4,
  GEMMGEN_ALLOW_GUARDED_BF16 = 1 << 5,
  /* FP8 sums may stay in the tensor cores, which keep about 14 bits, for the whole of K. */
  GEMMGEN_ALLOW_FAST_FP8 = 1 << 6,
  /* A named kernel stands only for its steps, so an open store may put a tuned one in its place. */
  GEMMGEN_MAY_SUBSTITUTE = 1 << 7,
  /* FP32 operands may each be split into two FP16 values, which keep 22 bits. Needs scratch. */
  GEMMGEN_ALLOW_SPLIT_F16 = 1 << 8
};

/* How a kernel with `swap` divides one problem. Its spec says which of these are free. Any other
 * kernel takes only split_k, with the rest left 0. */
typedef struct gemmgen_geometry {
  int32_t tile_rows;
  int32_t cluster_m, cluster_n;
  int32_t split_k;
  /* With 0, every tile's slices of K meet in a cluster. Otherwise only this many of the last
   * columns of cluster tiles are split, and their slices meet in scratch. */
  int32_t tail_tiles;
  int32_t stages, group;
  int32_t clusters;  /* That are launched, and share out the tiles. */
  int32_t unswapped; /* With `swap: auto`, 1 makes M and N trade places in all of the above. */
  /* 1 waits for earlier work to end. It is then known which blocks are neighbours on the chip, and
   * they get neighbouring tiles, whose requests L2 can merge. */
  int32_t placed;
} gemmgen_geometry;

/* Groups whose sizes are on the GPU. A problem's `batch` counts them, and a batch stride steps from
 * one group's tensor to the next one's. */
typedef enum gemmgen_grouping {
  GEMMGEN_UNGROUPED = 0,
  GEMMGEN_GROUPED_ROWS = 1,   /* Each has a run of the M rows of one A and one D, and its own B. */
  GEMMGEN_GROUPED_MASKED = 2, /* A batch, of whose M rows each uses only the first. */
  GEMMGEN_GROUPED_K = 3       /* Each has a run of the K of one A and one B, and its own D. */
} gemmgen_grouping;

/* The host never reads these arrays, so it cannot refuse their values. Each is clamped into range,
 * and an end to at least the one before it. */
typedef struct gemmgen_groups {
  int32_t grouping;    /* gemmgen_grouping */
  int32_t zero_rest;   /* 1 writes zeros to the rows after the last run, and 0 leaves them alone. */
  const int32_t *ends; /* For each group, where its run ends; if masked, how many rows it has. */
  const int32_t *gather; /* Optional, with runs of rows. Row i is made from row gather[i] of A. */
  int64_t gather_rows;   /* That A then has. */
  int64_t expected; /* A hint: the mean size of a group. 0 stands for the most that it can be. */
} gemmgen_groups;

/* As in BLAS, C is not read when beta is 0, nor are A and B when alpha or K is 0. D may be C or a
 * residual input; it must overlap nothing else. */
typedef struct gemmgen_problem {
  size_t size; /* sizeof(gemmgen_problem) */
  int64_t m, n, k, batch;
  gemmgen_tensor a, b, c, d;
  float alpha, beta;
  const float *device_alpha, *device_beta; /* When set, these replace alpha and beta. */
  const gemmgen_step *steps;               /* The epilogue, in order. */
  const gemmgen_tensor *inputs;            /* What `expr` steps name, in the spec's order. */
  int32_t step_count, input_count;
  uint64_t flags;
  void *scratch; /* Optional device memory with any contents; not shared by concurrent calls. */
  size_t scratch_bytes;
  gemmgen_scales a_scales, b_scales;
  const float *d_scale;      /* In device memory. When set, it multiplies the epilogue's result. */
  gemmgen_geometry geometry; /* For a named kernel. All 0 leaves it to the cost model. */
  gemmgen_groups groups;
  gemmgen_spans b_spans; /* For a packed B. */
} gemmgen_problem;

/* D = A * B on packed tensors of one type, with B stored [N, K] as PyTorch stores weights. */
static inline gemmgen_problem gemmgen_make_problem(gemmgen_dtype dtype, int64_t m, int64_t n,
                                                   int64_t k, const void *a, const void *b,
                                                   void *d) {
  const gemmgen_problem problem = {sizeof(gemmgen_problem),
                                   m,
                                   n,
                                   k,
                                   1,
                                   {a, dtype, GEMMGEN_ROW_MAJOR, 0, 0},
                                   {b, dtype, GEMMGEN_COL_MAJOR, 0, 0},
                                   {NULL, dtype, GEMMGEN_ROW_MAJOR, 0, 0},
                                   {d, dtype, GEMMGEN_ROW_MAJOR, 0, 0},
                                   1.0F,
                                   0.0F,
                                   NULL,
                                   NULL,
                                   NULL,
                                   NULL,
                                   0,
                                   0,
                                   0,
                                   NULL,
                                   0,
                                   {NULL, 0, 0, 0, 0},
                                   {NULL, 0, 0, 0, 0},
                                   NULL,
                                   {0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                                   {0, 0, NULL, NULL, 0, 0},
                                   {NULL, NULL, 0, 0, 0}};
  return problem;
}

typedef struct gemmgen_kernel gemmgen_kernel;

/* Picks the best kernel and launches it. */
GEMMGEN_API gemmgen_status gemmgen_gemm(const gemmgen_problem *problem, gemmgen_stream stream);

/* Why this thread's last failed call failed. Valid until its next call. */
GEMMGEN_API const char *gemmgen_last_error(void);
GEMMGEN_API const char *gemmgen_version(void);

/* In the next four calls, a null `kernel` stands for the library's own choice. Each loads the
 * kernel that it settles on, as only the loaded code tells what it can do. */

GEMMGEN_API gemmgen_status gemmgen_launch(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                                          gemmgen_stream stream);

/* Loads the kernel on the current device now, so that its first launch need not. */
GEMMGEN_API gemmgen_status gemmgen_prepare(gemmgen_kernel *kernel, const gemmgen_problem *problem);

/* The scratch with which the problem runs fastest; often 0. It depends on pointers' alignment. */
GEMMGEN_API gemmgen_status gemmgen_scratch_bytes(gemmgen_kernel *kernel,
                                                 const gemmgen_problem *problem, size_t *bytes);

typedef struct gemmgen_choice {
  size_t size; /* The caller sets this to sizeof(gemmgen_choice). */
  gemmgen_kernel *kernel;
  const char *reason;
  double predicted_us;
  int64_t split_k;
  int64_t tiled_m, tiled_n;  /* Any rows and columns beyond these go to a small-tile kernel. */
  gemmgen_geometry geometry; /* All 0 for a kernel that is not swapped. */
  size_t scratch_bytes;      /* Of the problem's scratch, what the launch would use. */
} gemmgen_choice;

/* What gemmgen_launch would run and why, or why it would refuse. Launches nothing. */
GEMMGEN_API gemmgen_status gemmgen_query(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                                         gemmgen_choice *choice);

/* Of these kernels, the one that is predicted to run the problem fastest, and the scratch that it
 * then takes. If none fits, the error gives their reasons. */
GEMMGEN_API gemmgen_status gemmgen_select(gemmgen_kernel *const *kernels, size_t count,
                                          const gemmgen_problem *problem, gemmgen_kernel **fastest,
                                          size_t *scratch_bytes);

/* Rounds each row of a row-major 16-bit `from` to INT8, with the scale that makes its largest
 * magnitude 127. `scales` gets one for each row, as GEMMGEN_PER_LINE takes them. */
GEMMGEN_API gemmgen_status gemmgen_quantise_rows(int64_t rows, int64_t columns,
                                                 const gemmgen_tensor *from,
                                                 const gemmgen_tensor *to, float *scales,
                                                 gemmgen_stream stream);

/* Rounds each 128 values of such a row to E4M3, with the scale that makes their largest magnitude
 * 448. `columns` is a multiple of 16, and the rows of `to` are 16-byte aligned. `scales` gets
 * [blocks of columns][rows]: as GEMMGEN_PER_BLOCK, a line_stride of 1 and a k_stride of `rows`. */
GEMMGEN_API gemmgen_status gemmgen_quantise_blocks(int64_t rows, int64_t columns,
                                                   const gemmgen_tensor *from,
                                                   const gemmgen_tensor *to, float *scales,
                                                   gemmgen_stream stream);

/* Which experts each token picked. A token's place and its pick's make a slot. */
typedef struct gemmgen_routing {
  int64_t tokens, top_k, experts;
  const void *index;      /* Packed [tokens, top_k]. One that names no expert here adds nothing. */
  int32_t index_bytes;    /* 4 or 8 */
  gemmgen_tensor weights; /* [tokens, top_k]. With no data, all are 1. */
} gemmgen_routing;

/* f(g) * (u + offset), where g is first capped at `limit` and u is held to plus or minus that. */
typedef struct gemmgen_gate {
  int32_t op;          /* GEMMGEN_SWIGLU or GEMMGEN_GEGLU */
  int32_t interleaved; /* 1 if g and u alternate along N, and 0 if they are its halves. */
  float limit;         /* 0 for none. */
  float slope;         /* SwiGLU's f is g * sigmoid(slope * g). 0 stands for 1. */
  float offset;
} gemmgen_gate;

/* out[t] = the sum over token t's experts e of weight * down[e](gate(gate_up[e](x[t]))). */
typedef struct gemmgen_expert_layer {
  size_t size; /* sizeof(gemmgen_expert_layer) */
  gemmgen_routing routing;
  int64_t hidden, inner;
  gemmgen_tensor x, out; /* [tokens, hidden], with 16 bits. */
  /* As the B of a problem, in x's type or quantised: [hidden, 2 * inner] and [inner, hidden]. Here
   * and below, the batch stride steps from expert to expert. */
  gemmgen_tensor gate_up, down;
  gemmgen_tensor gate_up_bias, down_bias; /* Optional. */
  gemmgen_scales gate_up_scales, down_scales;
  gemmgen_gate gate;
  uint64_t flags;
  void *workspace; /* Device memory with any contents; not shared by concurrent calls. */
  size_t workspace_bytes;
  gemmgen_spans gate_up_spans, down_spans;
} gemmgen_expert_layer;

GEMMGEN_API gemmgen_status gemmgen_experts_workspace_bytes(const gemmgen_expert_layer *layer,
                                                           size_t *bytes);
GEMMGEN_API gemmgen_status gemmgen_experts(const gemmgen_expert_layer *layer,
                                           gemmgen_stream stream);

/* The slots as rows in the order of their experts, and otherwise in their own. Those with no expert
 * come last. */
typedef struct gemmgen_sorted {
  int32_t *ends;         /* [experts] */
  int32_t *token_of_row; /* [tokens * top_k] */
  int32_t *row_of_slot;  /* [tokens * top_k]; -1 for a slot with no expert. */
} gemmgen_sorted;

/* The first and the last launch of the layer, for a layer of your own. `rows` has 16 bits. */
GEMMGEN_API gemmgen_status gemmgen_sort_by_expert(const gemmgen_routing *routing,
                                                  const gemmgen_sorted *sorted,
                                                  gemmgen_stream stream);
GEMMGEN_API gemmgen_status gemmgen_combine(const gemmgen_routing *routing,
                                           const int32_t *row_of_slot, int64_t columns,
                                           const gemmgen_tensor *rows, const gemmgen_tensor *out,
                                           gemmgen_stream stream);

/* The built-in kernels, then the registered ones. Look-ups give NULL when there is none. */
GEMMGEN_API size_t gemmgen_kernel_count(void);
GEMMGEN_API gemmgen_kernel *gemmgen_kernel_at(size_t index);
GEMMGEN_API gemmgen_kernel *gemmgen_kernel_find(const char *name);
GEMMGEN_API const char *gemmgen_kernel_name(const gemmgen_kernel *kernel);

/* Loads the kernel on the current device. GEMMGEN_DOES_NOT_FIT means that it cannot run there. */
GEMMGEN_API gemmgen_status gemmgen_kernel_load(gemmgen_kernel *kernel);

/* Kernels made at run time. See gemmgen/descriptor.h. */
typedef struct gemmgen_descriptor gemmgen_descriptor;
GEMMGEN_API const gemmgen_descriptor *gemmgen_kernel_descriptor(const gemmgen_kernel *kernel);

/* `image` is a cubin or a fatbin. It and the descriptor must outlive the kernel. */
GEMMGEN_API gemmgen_status gemmgen_kernel_create(const gemmgen_descriptor *descriptor,
                                                 const void *image, gemmgen_kernel **kernel);

/* Lists a created kernel and offers it to gemmgen_gemm, until the process ends. */
GEMMGEN_API gemmgen_status gemmgen_kernel_register(gemmgen_kernel *kernel);

/* Unloads a created kernel whose launches have ended. Listed kernels are left alone. */
GEMMGEN_API void gemmgen_kernel_destroy(gemmgen_kernel *kernel);

#ifdef __cplusplus
}
#endif
#endif
