// The generic flow's IR keeps the host's triple, and marks no function as a kernel.
void fill(int *out) { *out = 1; }
void scale(int *out) { *out *= 2; }
