// Fat binaries that a library would load itself, unknown to the CUDA runtime.
_Alignas(8) const unsigned char constant_fatbin[] = {
#embed "constant.fatbin"
};

_Alignas(8) unsigned char writable_fatbin[] = {
#embed "writable.fatbin"
};
