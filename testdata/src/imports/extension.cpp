// An extension that was built against the older c10.
namespace c10::cuda {
int SetDevice(int device);
}
extern "C" EXPORT int select_first() { return c10::cuda::SetDevice(0); }
