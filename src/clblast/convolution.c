// CLBlast's im2col, col2im and convolution.
#include "clblast/operands.h"

// The routines fill this from their parameters, for the height or for the width.
typedef struct axis_parameters {
    size_t size, kernel, pad, stride, dilation;
} axis_parameters;

typedef struct axis {
    int64_t size, kernel, pad, stride, dilation;
    int64_t padded_size, windows;
} axis;

typedef struct geometry {
    int64_t channels;
    axis h, w;
    bool flips_kernel;
} geometry;

// A kernel that is larger than the padded image has one window in CLBlast, which reads further
// zeros.
static axis check_axis(session *s, axis_parameters p) {
    sb_session_refuse(s,
                      p.size == 0 || p.kernel == 0 || p.stride == 0 || p.dilation == 0 ||
                          (p.size | p.kernel | p.pad | p.stride | p.dilation) > INT32_MAX,
                      CLBlastInvalidDimension);
    if (s->status != CLBlastSuccess)
        return (axis){0};
    axis a = {(int64_t)p.size, (int64_t)p.kernel, (int64_t)p.pad, (int64_t)p.stride,
              (int64_t)p.dilation};
    const int64_t span = a.dilation * (a.kernel - 1) + 1;
    a.padded_size = a.size + 2 * a.pad > span ? a.size + 2 * a.pad : span;
    a.windows = (a.padded_size - span) / a.stride + 1;
    return a;
}

static geometry check_geometry(session *s, CLBlastKernelMode mode, size_t channels,
                               axis_parameters h, axis_parameters w) {
    sb_session_refuse(s, channels == 0 || channels > INT32_MAX, CLBlastInvalidDimension);
    return (geometry){(int64_t)channels, check_axis(s, h), check_axis(s, w),
                      .flips_kernel = mode == CLBlastKernelModeConvolution};
}

#define CHECK_GEOMETRY(s)                                                                          \
    check_geometry(s, kernel_mode, channels,                                                       \
                   (axis_parameters){height, kernel_h, pad_h, stride_h, dilation_h},               \
                   (axis_parameters){width, kernel_w, pad_w, stride_w, dilation_w})

// Returns [count, channels, height, width].
static sb_tensor images_operand(session *s, const geometry *g, cl_mem buffer, size_t offset,
                                int64_t count) {
    return sb_dense_operand(s, MATRIX_AT(A, buffer, offset, 1),
                            SB_SHAPE(count, g->channels, g->h.size, g->w.size));
}

// Takes x with the kernel's two axes from kernel_axis on, and puts them into the image's direction.
static sb_tensor oriented(const geometry *g, sb_tensor x, int kernel_axis) {
    return g->flips_kernel ? sb_flip(sb_flip(x, kernel_axis), kernel_axis + 1) : x;
}

// Returns [kernel_h, kernel_w, channels, windows down, windows across].
static sb_tensor columns_operand(session *s, const geometry *g, cl_mem buffer, size_t offset) {
    const sb_tensor stored = sb_dense_operand(
        s, MATRIX_AT(B, buffer, offset, 1),
        SB_SHAPE(g->channels, g->h.kernel, g->w.kernel, g->h.windows, g->w.windows));
    return oriented(g, sb_transpose(sb_transpose(stored, 0, 1), 1, 2), 0);
}

// Returns the part of padded images that is not padding.
static sb_tensor interior(const geometry *g, sb_tensor padded) {
    return sb_slice(sb_slice(padded, 2, g->h.pad, g->h.size), 3, g->w.pad, g->w.size);
}

static sb_tensor padded_copy(session *s, const geometry *g, sb_tensor images) {
    const sb_tensor padded = sb_session_scratch(
        s, SB_FLOAT32, SB_SHAPE(images.shape[0], g->channels, g->h.padded_size, g->w.padded_size));
    RUN(s, sb_fill, padded, 0);
    RUN(s, sb_copy, interior(g, padded), images);
    return padded;
}

// Returns the view of one padded image that has the shape of its columns.
static sb_tensor taps_of(const geometry *g, sb_tensor padded) {
    const int64_t row = padded.strides[2];
    return (sb_tensor){.buffer = padded.buffer,
                       .offset = padded.offset,
                       .dtype = padded.dtype,
                       .rank = 5,
                       .shape = {g->h.kernel, g->w.kernel, g->channels, g->h.windows, g->w.windows},
                       .strides = {g->h.dilation * row, g->w.dilation, padded.strides[1],
                                   g->h.stride * row, g->w.stride}};
}

SB_API CLBlastStatusCode CLBlastSim2col(CLBlastKernelMode kernel_mode, size_t channels,
                                        size_t height, size_t width, size_t kernel_h,
                                        size_t kernel_w, size_t pad_h, size_t pad_w,
                                        size_t stride_h, size_t stride_w, size_t dilation_h,
                                        size_t dilation_w, cl_mem im_buffer, size_t im_offset,
                                        cl_mem col_buffer, size_t col_offset,
                                        cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const geometry g = CHECK_GEOMETRY(&s);
    const sb_tensor image = images_operand(&s, &g, im_buffer, im_offset, 1);
    const sb_tensor columns = columns_operand(&s, &g, col_buffer, col_offset);
    sb_session_begin(&s, queue);
    const sb_tensor taps = taps_of(&g, padded_copy(&s, &g, image));
    RUN(&s, sb_copy, columns, taps);
    return sb_session_end(&s, event);
}

// The windows of one tap share no pixel, so each tap is one addition.
SB_API CLBlastStatusCode CLBlastScol2im(CLBlastKernelMode kernel_mode, size_t channels,
                                        size_t height, size_t width, size_t kernel_h,
                                        size_t kernel_w, size_t pad_h, size_t pad_w,
                                        size_t stride_h, size_t stride_w, size_t dilation_h,
                                        size_t dilation_w, cl_mem col_buffer, size_t col_offset,
                                        cl_mem im_buffer, size_t im_offset, cl_command_queue *queue,
                                        cl_event *event) {
    session s = {0};
    const geometry g = CHECK_GEOMETRY(&s);
    const sb_tensor columns = columns_operand(&s, &g, col_buffer, col_offset);
    const sb_tensor image = images_operand(&s, &g, im_buffer, im_offset, 1);
    sb_session_begin(&s, queue);
    const sb_tensor padded = padded_copy(&s, &g, image), taps = taps_of(&g, padded);
    for (int64_t i = 0; i < g.h.kernel && s.context; i++)
        for (int64_t j = 0; j < g.w.kernel; j++) {
            const sb_tensor pixels = sb_select(sb_select(taps, 0, i), 0, j);
            RUN(&s, sb_add, pixels, pixels, sb_select(sb_select(columns, 0, i), 0, j));
        }
    RUN(&s, sb_copy, image, interior(&g, padded));
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSconvgemm(
    CLBlastKernelMode kernel_mode, size_t channels, size_t height, size_t width, size_t kernel_h,
    size_t kernel_w, size_t pad_h, size_t pad_w, size_t stride_h, size_t stride_w,
    size_t dilation_h, size_t dilation_w, size_t num_kernels, size_t batch_count, cl_mem im_buffer,
    size_t im_offset, cl_mem kernel_buffer, size_t kernel_offset, cl_mem result_buffer,
    size_t result_offset, cl_command_queue *queue, cl_event *event) {
    session s = {0};
    sb_session_refuse(&s, batch_count == 0 || batch_count > INT32_MAX, CLBlastInvalidBatchCount);
    sb_session_refuse(&s, num_kernels == 0 || num_kernels > INT32_MAX, CLBlastInvalidDimension);
    const geometry g = CHECK_GEOMETRY(&s);
    const int64_t count = (int64_t)batch_count, outputs = (int64_t)num_kernels;
    sb_tensor images = images_operand(&s, &g, im_buffer, im_offset, count);
    const sb_tensor kernels =
        sb_dense_operand(&s, MATRIX_AT(B, kernel_buffer, kernel_offset, 1),
                         SB_SHAPE(outputs, g.channels, g.h.kernel, g.w.kernel));
    const sb_tensor result = sb_dense_operand(&s, MATRIX_AT(C, result_buffer, result_offset, 1),
                                              SB_SHAPE(count, outputs, g.h.windows, g.w.windows));
    sb_session_begin(&s, queue);
    sb_convolution_options options = {.stride = {(int32_t)stride_h, (int32_t)stride_w},
                                      .padding = {(int32_t)pad_h, (int32_t)pad_w},
                                      .dilation = {(int32_t)dilation_h, (int32_t)dilation_w}};
    // sb_convolution refuses a kernel that is larger than the padded image.
    if (g.h.padded_size > g.h.size + 2 * g.h.pad || g.w.padded_size > g.w.size + 2 * g.w.pad) {
        images = padded_copy(&s, &g, images);
        options.padding[0] = options.padding[1] = 0;
    }
    RUN(&s, sb_convolution, result, images, oriented(&g, kernels, 2), SB_NONE, &options);
    return sb_session_end(&s, event);
}
