/* A run of bytes that cannot be read past its end. */
#ifndef SPAN_H
#define SPAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define DAMAGED "it is cut short or damaged"

/* After a read past the end it is broken and empty, so a caller may check once, after many reads. */
typedef struct {
    const unsigned char *start;
    size_t size;
    bool is_broken;
} Span;

static inline Span slice(Span whole, uint64_t offset, uint64_t size) {
    if (whole.is_broken || offset > whole.size || size > whole.size - offset) return (Span){whole.start, 0, true};
    return (Span){whole.start + offset, size, false};
}

static inline Span take(Span *from, uint64_t size) {
    const Span taken = slice(*from, 0, size);
    *from = taken.is_broken ? taken : slice(*from, size, from->size - size);
    return taken;
}

static inline bool take_into(Span *from, void *value, size_t size) {
    const Span taken = take(from, size);
    if (!taken.is_broken) memcpy(value, taken.start, size);
    return !taken.is_broken;
}

static inline bool starts_with(Span span, const char *text) {
    return span.size >= strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

static inline bool equals(Span span, const char *text) { return span.size == strlen(text) && starts_with(span, text); }

#endif
