// As NVHPC links a program: the linked image is data, and no device link takes the -rdc object.
__asm__(".section .rodata\n.balign 8\nlinked: .incbin \"linked.cubin\"\n.previous");
void REGISTER(void) {}
int main(void) {}
