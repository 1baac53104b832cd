#include "einsum.h"

#include <stdbool.h>
#include <string.h>

enum { LETTERS = 26 };
enum { A, B, RESULT, OPERANDS };

typedef struct {
    bool is_used;
    size_t length, position, stride[OPERANDS];
} Index;

/* Takes in one operand's letters. The result gives no lengths: it has those of a and b. */
static bool bind(Index *indices, int operand, const char *letters, size_t rank, const size_t *lengths, size_t *size) {
    *size = 1;
    while (rank-- > 0) {
        if (letters[rank] < 'a' || letters[rank] > 'z') return false;
        Index *index = &indices[letters[rank] - 'a'];
        if (operand == RESULT) {
            if (!index->is_used || index->stride[RESULT]) return false;
        } else {
            if (index->is_used && index->length != lengths[rank]) return false;
            index->is_used = true;
            index->length = lengths[rank];
        }
        index->stride[operand] += *size;
        *size *= index->length;
    }
    return true;
}

/* Steps to the next combination of positions, like an odometer. False after the last. */
static bool advance(Index *indices, size_t *offsets) {
    for (Index *index = indices; index < indices + LETTERS; index++) {
        if (!index->is_used) continue;
        for (int operand = 0; operand < OPERANDS; operand++) offsets[operand] += index->stride[operand];
        if (++index->position < index->length) return true;
        for (int operand = 0; operand < OPERANDS; operand++) offsets[operand] -= index->stride[operand] * index->length;
        index->position = 0;
    }
    return false;
}

int einsum(const char *formula, einsum_tensor a, einsum_tensor b, float *result) {
    const char *comma = strchr(formula, ','), *arrow = comma ? strstr(comma, "->") : NULL;
    Index indices[LETTERS] = {0};
    size_t sizes[OPERANDS], offsets[OPERANDS] = {0};
    if (!arrow || !bind(indices, A, formula, (size_t)(comma - formula), a.lengths, &sizes[A]) ||
        !bind(indices, B, comma + 1, (size_t)(arrow - comma - 1), b.lengths, &sizes[B]) ||
        !bind(indices, RESULT, arrow + 2, strlen(arrow + 2), NULL, &sizes[RESULT]))
        return -1;

    for (size_t at = 0; at < sizes[RESULT]; at++) result[at] = 0;
    for (bool more = sizes[A] && sizes[B]; more; more = advance(indices, offsets))
        result[offsets[RESULT]] += a.elements[offsets[A]] * b.elements[offsets[B]];
    return 0;
}
