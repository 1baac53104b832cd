#include "krylov.h"

#include <stdlib.h>

static double dot(int n, const double *x, const double *y) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}

/* y = alpha x + beta y */
static void axpby(int n, double alpha, const double *x, double beta, double *y) {
    for (int i = 0; i < n; i++) y[i] = alpha * x[i] + beta * y[i];
}

void krylov_multiply(const krylov_matrix *a, const double *x, double *y) {
    for (int row = 0; row < a->rows; row++) {
        double sum = 0;
        for (int at = a->row_start[row]; at < a->row_start[row + 1]; at++) sum += a->value[at] * x[a->column[at]];
        y[row] = sum;
    }
}

int krylov_cg(const krylov_matrix *a, const double *b, double *x, double tolerance, int most_iterations) {
    const int n = a->rows;
    if (n <= 0) return 0;
    double *residual = calloc((size_t)n, 3 * sizeof *residual);
    if (!residual) return KRYLOV_NO_MEMORY;
    double *direction = residual + n, *product = direction + n;

    krylov_multiply(a, x, residual);
    axpby(n, 1, b, -1, residual);
    const double goal = tolerance * tolerance * dot(n, b, b);
    double error = dot(n, residual, residual), beta = 0;
    int outcome = 0;
    /* Written so that a NaN does not count as converged. */
    while (!(error <= goal)) {
        if (outcome++ >= most_iterations) {
            outcome = KRYLOV_NOT_CONVERGED;
            break;
        }
        axpby(n, 1, residual, beta, direction);
        krylov_multiply(a, direction, product);
        const double curvature = dot(n, direction, product), last_error = error;
        if (curvature <= 0) {
            outcome = KRYLOV_NOT_POSITIVE_DEFINITE;
            break;
        }
        axpby(n, error / curvature, direction, 1, x);
        axpby(n, -error / curvature, product, 1, residual);
        error = dot(n, residual, residual);
        beta = error / last_error;
    }
    free(residual);
    return outcome;
}
