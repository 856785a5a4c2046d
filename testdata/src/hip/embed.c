// Device code that a library would load itself, unknown to the HIP runtime.
const struct {
  char misalign;
  unsigned char bytes[SIZE];
} payload = {1, {
#embed PAYLOAD
}};
