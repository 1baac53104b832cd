/* Finds the metadata notes inside host binaries, offload bundles and code objects. */
#include <elf.h>

#include "metadata.h"

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_BUNDLE_MAGIC "CCOB"

enum { MACHINE_AMDGPU = 224, NOTE_AMDGPU_METADATA = 32 };

typedef struct {
    codeobj_visitor *visitor;
    void *context;
} Visit;

static const char *visit_elf(Span file, bool may_be_host, Visit visit);

static uint64_t padded(uint64_t size) { return (size + 3) / 4 * 4; }

static const char *visit_notes(Span notes, Visit visit) {
    const char *error = NULL;
    for (Elf64_Nhdr note; !error && notes.size > 0 && take_into(&notes, &note, sizeof note);) {
        const Span owner = take(&notes, padded(note.n_namesz)), content = take(&notes, padded(note.n_descsz));
        if (note.n_type == NOTE_AMDGPU_METADATA && starts_with(owner, "AMDGPU") && !content.is_broken)
            error = visit_metadata(content, visit.visitor, visit.context);
    }
    return notes.is_broken ? DAMAGED : error;
}

/* Visits the bundle at the start of `from`, and steps past it. */
static const char *visit_bundle(Span *from, Visit visit) {
    if (starts_with(*from, COMPRESSED_BUNDLE_MAGIC)) return "its GPU code is compressed";
    Span header = *from;
    uint64_t count, end = 0;
    if (!equals(take(&header, strlen(BUNDLE_MAGIC)), BUNDLE_MAGIC) || !take_into(&header, &count, sizeof count))
        return DAMAGED;
    while (count-- > 0) {
        struct { uint64_t offset, size, id_size; } entry;
        if (!take_into(&header, &entry, sizeof entry) || take(&header, entry.id_size).is_broken) return DAMAGED;
        const Span code = slice(*from, entry.offset, entry.size);
        if (code.is_broken) return DAMAGED;
        const char *error = starts_with(code, ELFMAG) ? visit_elf(code, false, visit) : NULL;
        if (error) return error;
        if (entry.offset + entry.size > end) end = entry.offset + entry.size;
    }
    const uint64_t header_end = from->size - header.size;
    take(from, end > header_end ? end : header_end);
    return NULL;
}

/* The linker puts each source file's bundle in a row, with zeros between them. */
static const char *visit_bundles(Span bundles, Visit visit) {
    const char *error = NULL;
    while (!error && bundles.size > 0) {
        if (*bundles.start == 0) take(&bundles, 1);
        else error = visit_bundle(&bundles, visit);
    }
    return bundles.is_broken ? DAMAGED : error;
}

static bool is_named(Span name, const char *text) {
    return name.size > strlen(text) && starts_with(name, text) && name.start[strlen(text)] == 0;
}

static bool read_section(Span file, const Elf64_Ehdr *header, unsigned index, Elf64_Shdr *section) {
    Span table = slice(file, header->e_shoff, header->e_shnum * sizeof *section);
    take(&table, index * sizeof *section);
    return take_into(&table, section, sizeof *section);
}

static const char *visit_elf(Span file, bool may_be_host, Visit visit) {
    Elf64_Ehdr header;
    Elf64_Shdr names, section;
    Span start = file;
    if (!take_into(&start, &header, sizeof header)) return DAMAGED;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shnum == 0) return NULL;
    if (!read_section(file, &header, header.e_shstrndx, &names)) return DAMAGED;

    const char *error = NULL;
    for (unsigned index = 0; !error && read_section(file, &header, index, &section); index++) {
        const Span content = slice(file, section.sh_offset, section.sh_size);
        Span name = slice(file, names.sh_offset, names.sh_size);
        take(&name, section.sh_name);
        if (header.e_machine == MACHINE_AMDGPU && section.sh_type == SHT_NOTE) error = visit_notes(content, visit);
        else if (may_be_host && section.sh_type == SHT_PROGBITS && is_named(name, ".hip_fatbin"))
            error = visit_bundles(content, visit);
    }
    return error;
}

const char *codeobj_visit(const void *bytes, size_t size, codeobj_visitor *visitor, void *context) {
    const Span file = {bytes, size, false};
    const Visit visit = {visitor, context};
    if (starts_with(file, ELFMAG)) return visit_elf(file, true, visit);
    if (starts_with(file, BUNDLE_MAGIC) || starts_with(file, COMPRESSED_BUNDLE_MAGIC)) return visit_bundles(file, visit);
    return "it is neither an ELF file nor an offload bundle";
}
