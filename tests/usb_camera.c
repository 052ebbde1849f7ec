// A stand-in V4L2 camera of 64x48 pixels, as a library for LD_PRELOAD. It answers for /dev/zero.
//
// CAMERA_FORMAT  the format that it is set to, such as MJPG. It also offers YUYV, which is grey.
// CAMERA_JPEG    the file that it sends as MJPG.
// CAMERA_SCRIPT  a letter for each frame: g is good, b is flagged as bad, and u unplugs the camera
//                for half a second. All frames after the script are good.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 48, BYTES = 2 * WIDTH * HEIGHT, BUFFERS = 8 };

static struct { void *memory; int is_queued; } buffers[BUFFERS];
static int streaming_file = -1;
static unsigned format, last_queried;
static const char *script;
static double next_frame_at, plugged_in_at;

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static unsigned fill(void *memory) {
    if (format == V4L2_PIX_FMT_YUYV) {
        memset(memory, 128, BYTES);
        return BYTES;
    }
    FILE *jpeg = fopen(getenv("CAMERA_JPEG"), "rb");
    unsigned length = fread(memory, 1, BYTES, jpeg);
    fclose(jpeg);
    return length;
}

static int dequeue(struct v4l2_buffer *buffer) {
    unsigned index = 0;
    while (index < BUFFERS && !buffers[index].is_queued) index++;
    if (index == BUFFERS || seconds() < next_frame_at) return EAGAIN;
    char step = *script ? *script++ : 'g';
    if (step == 'u') {
        plugged_in_at = seconds() + 0.5;
        return ENODEV;
    }
    next_frame_at = seconds() + 0.03;
    buffers[index].is_queued = 0;
    buffer->index = index;
    buffer->bytesused = fill(buffers[index].memory);
    buffer->flags = step == 'b' ? V4L2_BUF_FLAG_ERROR : 0;
    gettimeofday(&buffer->timestamp, NULL);
    return 0;
}

// Returns 0 or an errno.
static int answer(int file, unsigned request, void *argument) {
    struct v4l2_pix_format *pixels = &((struct v4l2_format *)argument)->fmt.pix;
    struct v4l2_buffer *buffer = argument;
    if (!script) {
        script = getenv("CAMERA_SCRIPT");
        memcpy(&format, getenv("CAMERA_FORMAT"), sizeof format);
    }
    if (seconds() < plugged_in_at) return ENODEV;
    switch (request) {
    case VIDIOC_QUERYCAP:
        *(struct v4l2_capability *)argument =
            (struct v4l2_capability){.capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING};
        return 0;
    case VIDIOC_S_FMT:  // Like a real driver, it replaces a format that it does not have.
        format = pixels->pixelformat == V4L2_PIX_FMT_MJPEG ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
        // fall through
    case VIDIOC_G_FMT:
        *pixels = (struct v4l2_pix_format){WIDTH, HEIGHT, format, V4L2_FIELD_NONE};
        return 0;
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, 30};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
        streaming_file = file;
        last_queried = buffer->index;
        buffer->length = BYTES;
        return 0;
    case VIDIOC_QBUF:
        buffers[buffer->index].is_queued = 1;
        return 0;
    case VIDIOC_DQBUF:
        return dequeue(buffer);
    case VIDIOC_G_INPUT:
        *(int *)argument = 0;
        return 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
        return 0;
    default:
        return ENOTTY;
    }
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != 'V') return syscall(SYS_ioctl, file, request, argument);
    int fault = answer(file, request, argument);
    if (fault) errno = fault;
    return fault ? -1 : 0;
}

// A buffer is mapped right after it is queried.
void *mmap64(void *address, size_t length, int protection, int flags, int file, off64_t offset) {
    void *memory = (void *)syscall(SYS_mmap, address, length, protection, flags, file, offset);
    if (file == streaming_file && length == BYTES) buffers[last_queried].memory = memory;
    return memory;
}
