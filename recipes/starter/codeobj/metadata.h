#ifndef METADATA_H
#define METADATA_H

#include "codeobj.h"
#include "span.h"

/* Visits the kernels in the content of an NT_AMDGPU_METADATA note. */
__attribute__((visibility("hidden"))) const char *visit_metadata(Span note, codeobj_visitor *visitor, void *context);

#endif
