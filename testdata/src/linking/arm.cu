// For Clang, without a toolkit's headers: two variables, of which the host uses the second.
extern "C" int cudaMemcpyToSymbol(const void *, const void *, unsigned long);
__attribute__((constant)) int idle, copied;
void set(int *value) { cudaMemcpyToSymbol(&copied, value, 4); }
