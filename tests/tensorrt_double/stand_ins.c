/* Stands in for the CUDA driver, the CUDA runtime and TensorRT's libraries. */
#include <stdlib.h>
#include <string.h>

/* NVIDIA's Python bindings import once these exist. They are never called. */
#define UNUSED(name) int name(void) { return 0; }
UNUSED(createInferBuilder_INTERNAL) UNUSED(createInferRefitter_INTERNAL)
UNUSED(createInferRuntime_INTERNAL) UNUSED(createNvOnnxParserRefitter_INTERNAL)
UNUSED(createNvOnnxParser_INTERNAL) UNUSED(getBuilderPluginRegistry)
UNUSED(getNvOnnxParserVersion) UNUSED(getPluginRegistry) UNUSED(initLibNvInferPlugins)

int cuInit(unsigned flags) { return getenv("DOUBLE_GPU") ? 0 : 100; }
int cuDeviceGet(int *device, int ordinal) { return *device = 0; }
int cuDeviceGetName(char *name, int size, int device) {
    strncpy(name, getenv("DOUBLE_GPU"), size);
    return 0;
}
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    const char *multiprocessors = getenv("DOUBLE_SMS") ? getenv("DOUBLE_SMS") : "16";
    *value = attribute == 16 ? atoi(multiprocessors) : attribute == 75 ? 8 : 7;
    return 0;
}

enum { MOST = 4096 };
static struct { char *start; size_t size; } blocks[MOST];
static struct { void *target; const void *source; size_t size; } waiting[MOST];
static int waiting_count;
int allocations, frees;

int is_on_device(const char *start, size_t size) {
    for (int i = 0; i < allocations; i++)
        if (start >= blocks[i].start && start + size <= blocks[i].start + blocks[i].size) return 1;
    return 0;
}
int cudaMalloc(void **pointer, size_t size) {
    if (getenv("DOUBLE_IS_FULL")) return 2;
    blocks[allocations].start = *pointer = malloc(size);
    blocks[allocations++].size = size;
    return 0;
}
int cudaFree(void *pointer) {
    for (int i = 0; i < allocations; i++)
        if (blocks[i].start == pointer && blocks[i].size) blocks[i].size = 0, frees++;
    free(pointer);
    return 0;
}
/* As on a GPU, a result reaches the host only when the stream is synchronised. */
int cudaMemcpyAsync(void *target, const void *source, size_t size, int kind, void *stream) {
    if (is_on_device(target, size)) return memcpy(target, source, size), 0;
    if (!is_on_device(source, size)) return 1;
    waiting[waiting_count].target = target, waiting[waiting_count].source = source;
    waiting[waiting_count++].size = size;
    return 0;
}
int cudaStreamSynchronize(void *stream) {
    while (waiting_count && waiting_count--)
        memcpy(waiting[waiting_count].target, waiting[waiting_count].source,
               waiting[waiting_count].size);
    return 0;
}
int cudaStreamCreate(void **stream) { return *stream = &waiting, 0; }
int cudaStreamDestroy(void *stream) { return 0; }
