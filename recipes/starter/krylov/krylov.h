/* A conjugate-gradient solver for sparse systems, and its steps as GPU kernels. */
#ifndef KRYLOV_H
#define KRYLOV_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A square matrix in compressed sparse rows: row i is entries row_start[i] to row_start[i + 1] - 1. */
typedef struct {
    int rows;
    const int *row_start;
    const int *column;
    const double *value;
} krylov_matrix;

enum { KRYLOV_NOT_CONVERGED = -1, KRYLOV_NOT_POSITIVE_DEFINITE = -2, KRYLOV_NO_MEMORY = -3 };

/* In libkrylov, which runs on the CPU. */

/* y = A x */
void krylov_multiply(const krylov_matrix *a, const double *x, double *y);

/* Solves A x = b for a symmetric positive definite A, starting from the guess in x, until
 * |b - A x| <= tolerance |b|. Returns the number of iterations, or one of the negative values above. */
int krylov_cg(const krylov_matrix *a, const double *b, double *x, double tolerance, int most_iterations);

/* In libkrylov_kernels, of which each GPU target has its own. */

/* The target of the library that was loaded, such as "gfx942". */
const char *krylov_kernels_target(void);

/* An offload bundle, the format that hipModuleLoadData takes. Launch its kernels in blocks of 256:
 *   krylov_spmv(int rows, const int *row_start, const int *column, const double *value, const double *x, double *y)
 *   krylov_axpby(int n, double alpha, const double *x, double beta, double *y)
 *   krylov_dot(int n, const double *x, const double *y, double *block_sums) */
const void *krylov_kernels_bundle(size_t *size);

#ifdef __cplusplus
}
#endif
#endif
