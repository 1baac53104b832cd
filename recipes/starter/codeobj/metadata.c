/* A code object's metadata, which is a MessagePack map. */
#include "metadata.h"

#include <stdio.h>
#include <stdlib.h>

/* A value without what is nested in it. */
typedef struct {
    uint64_t number; /* of an unsigned integer or a boolean */
    Span text;       /* of a string */
    uint64_t nested; /* how many values follow as part of it: a map has two for each entry */
} Head;

static uint64_t big_endian(Span *from, unsigned size) {
    const Span bytes = take(from, size);
    uint64_t number = 0;
    for (size_t at = 0; at < bytes.size; at++) number = number << 8 | bytes.start[at];
    return number;
}

static Head head(Span *from) {
    const unsigned tag = (unsigned)big_endian(from, 1);
    Head value = {0};
    if (tag <= 0x7f) value.number = tag;
    else if (tag <= 0x8f) value.nested = 2 * (tag - 0x80);
    else if (tag <= 0x9f) value.nested = tag - 0x90;
    else if (tag <= 0xbf) value.text = take(from, tag - 0xa0);
    else if (tag <= 0xc3) value.number = tag == 0xc3;
    else if (tag <= 0xc6) take(from, big_endian(from, 1u << (tag - 0xc4)));     /* bytes */
    else if (tag <= 0xc9) take(from, big_endian(from, 1u << (tag - 0xc7)) + 1); /* an extension */
    else if (tag <= 0xcb) take(from, 4u << (tag - 0xca));                       /* a float */
    else if (tag <= 0xcf) value.number = big_endian(from, 1u << (tag - 0xcc));
    else if (tag <= 0xd3) take(from, 1u << (tag - 0xd0));       /* a signed integer */
    else if (tag <= 0xd8) take(from, (1u << (tag - 0xd4)) + 1); /* an extension */
    else if (tag <= 0xdb) value.text = take(from, big_endian(from, 1u << (tag - 0xd9)));
    else if (tag <= 0xdd) value.nested = big_endian(from, 2u << (tag - 0xdc));
    else if (tag <= 0xdf) value.nested = 2 * big_endian(from, 2u << (tag - 0xde));
    return value;
}

static void skip(Span *from) {
    for (uint64_t left = 1; left > 0 && !from->is_broken; left--) left += head(from).nested;
}

/* Where a key's value starts in a map. Broken if it has no such key. */
static Span find(Span map, const char *key) {
    for (uint64_t left = head(&map).nested / 2; left > 0 && !map.is_broken; left--) {
        if (equals(head(&map).text, key)) return map;
        skip(&map);
    }
    return (Span){map.start, 0, true};
}

static Head field(Span map, const char *key) {
    Span value = find(map, key);
    return head(&value);
}

static unsigned number(Span map, const char *key) { return (unsigned)field(map, key).number; }

/* From "amdgcn-amd-amdhsa--gfx90a:xnack+", "gfx90a". */
static bool read_target(Span note, char *target, size_t room) {
    static const char triple[] = "amdgcn-amd-amdhsa--";
    Span id = field(note, "amdhsa.target").text;
    if (!starts_with(id, triple)) return false;
    take(&id, strlen(triple));
    snprintf(target, room, "%.*s", (int)(id.size < room ? id.size : room - 1), (const char *)id.start);
    target[strcspn(target, ":")] = '\0';
    return true;
}

const char *visit_metadata(Span note, codeobj_visitor *visitor, void *context) {
    char target[32];
    if (!read_target(note, target, sizeof target)) return "its metadata names no target";
    Span kernels = find(note, "amdhsa.kernels");
    for (uint64_t left = head(&kernels).nested; left > 0; left--) {
        const Span map = kernels;
        skip(&kernels);
        const Span text = field(map, ".name").text;
        if (kernels.is_broken || text.size == 0) return DAMAGED;
        char *name = calloc(text.size + 1, 1);
        if (!name) return "there is not enough memory";
        memcpy(name, text.start, text.size);
        Span mode = find(map, ".workgroup_processor_mode");
        const codeobj_kernel kernel = {
            .name = name,
            .target = target,
            .vector_registers = number(map, ".vgpr_count"),
            .scalar_registers = number(map, ".sgpr_count"),
            .local_bytes = number(map, ".group_segment_fixed_size"),
            .scratch_bytes = number(map, ".private_segment_fixed_size"),
            .wave_size = number(map, ".wavefront_size"),
            .largest_work_group = number(map, ".max_flat_workgroup_size"),
            .is_cu_mode = !mode.is_broken && head(&mode).number == 0,
        };
        visitor(&kernel, context);
        free(name);
    }
    return kernels.is_broken ? DAMAGED : NULL;
}
