// std's source of random numbers, which Wine 8 lacks.

// `RtlGenRandom`, under the name that advapi32 exports.
unsigned char SystemFunction036(void *buffer, unsigned long length);

__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long length) {
    return SystemFunction036(buffer, length);
}
