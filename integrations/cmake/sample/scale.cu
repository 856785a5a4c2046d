__global__ void scale(float *data, float factor) { data[threadIdx.x] *= factor; }

void run_scale(float *data, int count, float factor) { scale<<<1, count>>>(data, factor); }
