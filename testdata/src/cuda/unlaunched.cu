// The device link of a program removes a kernel that nothing launches, though it stays registered.
extern "C" __global__ void launched(int *data) { *data = 1; }
extern "C" __global__ void unlaunched(int *data) { *data = 2; }

int main() { launched<<<1, 1>>>(nullptr); }
