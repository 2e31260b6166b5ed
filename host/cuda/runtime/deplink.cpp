// What <gridloom/deplink.cuh> calls.

#include <cstring>

#include "channel.h"

using namespace gridloom;

extern "C" void gridloom_deplink_refuse(const char* cause) {
  ask("refuse_links", {}, {cause, strlen(cause)});
}

// One message for all the waves, so that no other thread's call comes between them.
extern "C" cudaError_t gridloom_deplink_launch(const void* kernel, dim3 block, void** arguments,
                                               size_t shared, cudaStream_t stream,
                                               const void* links, size_t bytes) {
  return ask("launch_waves",
             {kernel, block.x, block.y, block.z, shared, stream_number(stream), arguments},
             {links, bytes});
}
