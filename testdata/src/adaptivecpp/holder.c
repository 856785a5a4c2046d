// Holds one container in read-only data, as AdaptiveCpp does for each source file.
__asm__(".section .rodata\n.byte 0xff\n.incbin \"" CONTAINER "\"\n.byte 0xff\n.text");

// Programs also hold the marker as an ordinary string.
__attribute__((used)) static const char marker[] = "__acpp_hcf_binary_appendix";
