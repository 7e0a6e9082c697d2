#include <stdio.h>
#include <string.h>
#include <wsmodel/c_api.h>

int main(void) {
  char* result = NULL;
  const char* request =
      "{\"problem\": {\"kernel\": \"gemm\", \"m\": 512, \"n\": 512, \"k\": 512}, \"config\": {\"stages\": "
      "3}}";
  if (wsmodel_predict(request, &result) != WSMODEL_OK) return 1;
  puts(result);
  wsmodel_free(result);
  if (wsmodel_predict(NULL, &result) != WSMODEL_BAD_INPUT || result != NULL) return 2;
  if (wsmodel_predict("{\"problem\": ", &result) != WSMODEL_BAD_INPUT) return 3;
  if (wsmodel_kernel_launch(NULL, NULL, NULL) != WSMODEL_BAD_INPUT) return 4;
  return strcmp(wsmodel_last_error(), "kernel: is null") != 0;
}
