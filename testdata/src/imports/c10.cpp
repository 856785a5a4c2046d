// A library of PyTorch's, in which one parameter changed its type between two releases.
namespace c10::cuda {
EXPORT int SetDevice(INDEX device) { return device; }
}
