kernel void start(global int *out) { *out = 1; }

kernel void stop(global int *out) { *out = 0; }
