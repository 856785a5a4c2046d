.section .rocm_kpack_ref, "a"
.incbin "kpack-ref.bin"
.section .note.GNU-stack, "", @progbits
