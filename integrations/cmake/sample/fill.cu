__global__ void fill(float *data, float value) { data[threadIdx.x] = value; }

void run_fill(float *data, int count, float value) { fill<<<1, count>>>(data, value); }
