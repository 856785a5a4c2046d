// Has no device code of its own: all of it is in the library it loads.
void run_fill(int *out, float *data);

int main(void) {
  run_fill(0, 0);
  return 0;
}
