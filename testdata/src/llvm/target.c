// Two OpenMP target regions, and a device variable whose table entry is not a kernel.
#pragma omp declare target
int step = 2;
#pragma omp end declare target

int advance(int value) {
#pragma omp target map(tofrom : value)
  value += step;
  return value;
}

int main(void) {
  int value = 0;
#pragma omp target map(tofrom : value)
  value = 1;
  return advance(value);
}
