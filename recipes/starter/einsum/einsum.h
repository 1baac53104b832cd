/* Contracts two dense tensors on the CPU.
 *
 * lib/einsum/einsum-<target>.hsaco has two cases of it as GPU kernels. Launch them in blocks of
 * 16 by 16, with x along the last index of a for the transpose, and of the result for the product:
 *   einsum_matmul(int m, int n, int k, const float *a, const float *b, float *result)    "bmk,bkn->bmn", z along b
 *   einsum_transpose(int m, int n, const float *a, float *result)                        "mn->nm" */
#ifndef EINSUM_H
#define EINSUM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Its elements lie in row-major order, and it has a length for each of its indices. */
typedef struct {
    const float *elements;
    const size_t *lengths;
} einsum_tensor;

/* Fills the result as a formula such as "ik,kj->ij" says, summing over the indices that the result lacks.
 * Indices are the letters a to z. Returns 0, or -1 if the formula is malformed or the lengths disagree. */
int einsum(const char *formula, einsum_tensor a, einsum_tensor b, float *result);

#ifdef __cplusplus
}
#endif
#endif
