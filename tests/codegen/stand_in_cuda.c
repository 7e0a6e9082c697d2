/* Stands in for the driver and for CUPTI. It logs what changes their state, and the environment sets some
 * answers. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char* name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }

static int primary;
static void* current;

int cuInit(unsigned flags) { return setting("INIT", 0); }
int cuDriverGetVersion(int* version) { return *version = setting("VERSION", 13000), 0; }
int cuGetErrorString(int error, const char** text) {
  return *text = error == 2 ? "out of memory" : "failed", 0;
}
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDeviceGetName(char* name, int size, int device) { return strcpy(name, "Some GPU"), 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
  return *value = which == 75 ? setting("MAJOR", 9) : which == 16 ? 132 : 0, 0;
}
int cuDevicePrimaryCtxRetain(void** context, int device) {
  return *context = &primary, setting("CONTEXT", 0);
}
int cuCtxGetCurrent(void** context) { return *context = current, 0; }
int cuCtxSetCurrent(void* context) { return current = context, 0; }
int cuStreamCreate(void** stream, unsigned flags) { return 0; }

/* Any other context or stream is a pointer to the SMs of its green context. Zero stands for another GPU's. */
static void* pushed_over;
int cuCtxPushCurrent_v2(void* context) { return pushed_over = current, current = context, 0; }
int cuCtxPopCurrent_v2(void** context) { return current = pushed_over, 0; }
int cuCtxGetDevice(int* device) {
  return current ? *device = current != &primary && !*(int*)current, 0 : 201;
}
int cuStreamGetGreenCtx(void* stream, void** context) {
  return *context = stream ? stream : current == &primary ? NULL : current, 0;
}
int cuGreenCtxGetDevResource(int* context, unsigned* resource, int type) {
  return resource[24] = *context, 0;
}
int cuThreadExchangeStreamCaptureMode(int* mode) { return 0; }
int cuLibraryLoadData(void) { return 0; }
int cuLibraryGetKernel(void) { return 0; }
int cuKernelSetAttribute(void) { return 0; }
int cuKernelGetFunction(void) { return 0; }
int cuFuncGetAttribute(int* registers, int which, void* function) { return *registers = 255, 0; }
int cuTensorMapEncodeTiled(void) { return 0; }
int cuLaunchKernelEx(const unsigned* grid, void* kernel, void** parameters, void** extra) {
  return fprintf(stderr, "%u in %s;", *grid, current == &primary ? "primary" : "own"), 0;
}

int cuptiSubscribe(void** subscriber, void* callback, void* data) {
  fputs("subscribe;", stderr);
  return *subscriber = &primary, setting("SUBSCRIBE", 0);
}
int cuptiUnsubscribe(void* subscriber) { return fputs("unsubscribe;", stderr), 0; }
int cuptiActivityRegisterCallbacks(void* lend, void* take) { return fputs("register;", stderr), 0; }
int cuptiActivityEnable(int kind) {
  return kind == setting("REFUSED_KIND", 0) ? 35 : (fputs("enable;", stderr), 0);
}
int cuptiActivityDisable(int kind) { return fputs("disable;", stderr), 0; }
